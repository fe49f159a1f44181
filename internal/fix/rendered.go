package fix

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// A target is what a chart or an overlay must render to.
type target struct {
	doc   *document
	facts map[string]string
	// unsteady has the facts that differ from one rendering to the next, such as a random password.
	unsteady map[string]steadyEnds
}

// steadyEnds are what two values begin and end with alike, less a few characters that may be so by chance.
type steadyEnds struct{ start, end string }

func steadyEndsOf(a, b string) steadyEnds {
	const byChance, longest = 4, 256
	if len(a) > longest {
		return steadyEnds{} // The end of a generated key changes with its length.
	}
	start, end, shorter := 0, 0, min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return steadyEnds{a[:max(start-byChance, 0)], a[len(a)-max(end-byChance, 0):]}
}

// targetOf makes the advice in two renderings of the same input.
func targetOf(name string, rendered, again []byte, record *report.Record) (target, Result, error) {
	result, err := Apply(name, rendered, record)
	if err != nil {
		return target{}, result, err
	}
	docs, err := lo.MapErr([][]byte{result.Fixed, rendered, again}, func(text []byte, _ int) (*document, error) { return open(name, text) })
	if err != nil {
		return target{}, result, err
	}
	first, second := docs[1].facts(), docs[2].facts()
	unsteady := lo.Associate(differences(first, second), func(path string) (string, steadyEnds) { return path, steadyEndsOf(first[path], second[path]) })
	return target{docs[0], docs[0].facts(), unsteady}, result, nil
}

// missedBy lists the facts in which a rendering is not yet the target.
func (t target) missedBy(rendered []byte) ([]string, error) {
	doc, err := open(t.doc.Name, rendered)
	if err != nil {
		return nil, err
	}
	facts := doc.facts()
	return lo.Reject(differences(t.facts, facts), func(path string, _ int) bool {
		ends, isUnsteady := t.unsteady[path]
		return isUnsteady && strings.HasPrefix(facts[path], ends.start) && strings.HasSuffix(facts[path], ends.end)
	}), nil
}

// A checksum follows any change of the values, and is there to restart the pods.
var notAFact = regexp.MustCompile(`\."(startup|liveness|readiness)Probe"\."(exec|httpGet|tcpSocket|grpc|initialDelaySeconds|periodSeconds|timeoutSeconds|\w+Threshold)"|"annotations"\."[^"]*(?i:checksum|hash)`)

// requestKey sorts before the key of any setting, so that a missing probe is added first.
const requestKey = "(request)"

// facts are a manifest's values, with each probe as the kubelet reads it, so that a default equals its value.
func (d *document) facts() map[string]string {
	facts := lo.OmitBy(d.values(), func(path, _ string) bool { return notAFact.MatchString(path) })
	for _, s := range d.sites {
		facts[s.fact(requestKey)] = fmt.Sprint(s.Request.Fingerprint(), s.Request.Headers, len(s.Problems))
		for _, setting := range settingsOf(s.Settings) {
			facts[s.fact(setting.key)] = strconv.Itoa(setting.value)
		}
	}
	return facts
}

func (s site) fact(key string) string {
	return s.ID() + lo.Ternary(s.Namespace == "", "", " in "+s.Namespace) + ": " + key
}
