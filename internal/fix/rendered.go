package fix

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// A target is what a chart or an overlay must render to.
type target struct {
	doc   *document
	facts map[string]string
	// unsteady has the facts that differ from one rendering to the next, such as a random password.
	unsteady []string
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
	return target{docs[0], docs[0].facts(), differences(docs[1].facts(), docs[2].facts())}, result, nil
}

// missedBy lists the facts in which a rendering is not yet the target.
func (t target) missedBy(rendered []byte) ([]string, error) {
	doc, err := open(t.doc.Name, rendered)
	if err != nil {
		return nil, err
	}
	return lo.Without(differences(t.facts, doc.facts()), t.unsteady...), nil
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
