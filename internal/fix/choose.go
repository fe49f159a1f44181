package fix

import (
	"errors"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Choose makes the settings that are to be written each probe's recommendation.
// Those are its alternative, if that is asked for, and also settings that passed in
// the run only because flags put them in place of the manifest's.
func Choose(record *report.Record, alternative bool) error {
	found := false
	for _, p := range record.Probes {
		switch {
		case p.Assessment == nil || p.Settings == nil:
		case alternative && len(p.Alternatives) > 0:
			p.Action, p.Recommended, found = report.Change, &p.Alternatives[0].Settings, true
		case p.Action == report.Keep && p.Verdict == report.Pass && p.Kind != targets.KindURL && p.Declared != nil && *p.Declared != *p.Settings:
			p.Action, p.Recommended = report.Change, p.Settings
		}
	}
	if alternative && !found {
		return errors.New("--alternative: the run gives none; a higher threshold helps only where misses come and go")
	}
	return nil
}
