package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// commandEnd is for a load command that failed, or left over a fifth of its stage without load.
func commandEnd(stage report.Stage) []conclusion {
	switch command := stage.Load.Command; {
	case command.Failed:
		return doubt(fmt.Sprintf("the load command failed (%s) after %s", command.Exit, command.RanFor))
	case command.Exit != "" && command.RanFor < 0.8*stage.Length():
		return doubt(fmt.Sprintf("the load command ended after %s of a stage of %s; have it run until it is stopped, or shorten the stage with -d", command.RanFor, stage.Length()))
	}
	return nil
}

// trafficNotes say where the load or the app's surroundings may differ from the real ones.
func trafficNotes(r *run) (all []conclusion) {
	note := func(applies bool, text string) {
		if applies {
			all = append(all, conclusion{Note: text})
		}
	}
	note(lo.FromPtr(r.Load).Command != nil, "The load came from a command, and probebench could not count its requests. Check in the command's own results that they reached the app, at the rate that you meant.")
	if file := lo.FromPtr(lo.FromPtr(r.Traffic).File); file.Format == report.AccessLog {
		note(true, "Of the access log, "+file.LeftOutInWords()+"."+lo.Ternary(file.LeftOut[report.OtherMethod] > 0, " Writes are never replayed; add them as in --load 'POST /orders'.", ""))
	}
	note(len(r.NotSupplied) > 0, "The app ran without what only a cluster supplies: "+words.List(r.NotSupplied, "and")+".")
	return all
}

// cacheSpeed is a median latency that a cache can give, also behind a framework or a tunnel.
const cacheSpeed report.Millis = 25

// mayBeCached says that each route got one request again and again, and answered it at once.
func (r *run) mayBeCached() bool {
	load := lo.FromPtr(r.Load)
	return load.Answered > 0 && lo.EveryBy(load.Targets, func(t report.LoadTarget) bool { return t.Repeats }) && len(load.Targets) > 0 && slowestMedian(r.Load) < cacheSpeed
}
