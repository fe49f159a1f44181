package targets

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"golang.org/x/net/http/httpguts"
)

// timing is one field of Settings.
type timing struct {
	key   string
	value *int
	least int
}

func (s *Settings) timings() []timing {
	return []timing{
		{"initialDelaySeconds", &s.InitialDelaySeconds, 0},
		{"periodSeconds", &s.PeriodSeconds, 1},
		{"timeoutSeconds", &s.TimeoutSeconds, 1},
		{"successThreshold", &s.SuccessThreshold, 1},
		{"failureThreshold", &s.FailureThreshold, 1},
	}
}

// Validate says why a probe of that role cannot have these settings. It
// applies no defaults: a period of 0 is an error.
func (s Settings) Validate(role Role) error {
	for _, field := range s.timings() {
		if *field.value < field.least {
			return fmt.Errorf("%s must be at least %d, not %d", field.key, field.least, *field.value)
		}
		if *field.value > math.MaxInt32 {
			return fmt.Errorf("%s must be at most %d, not %d", field.key, math.MaxInt32, *field.value)
		}
	}
	if role != Readiness && s.SuccessThreshold != 1 {
		return fmt.Errorf("successThreshold must be 1 for a %s probe, not %d", role, s.SuccessThreshold)
	}
	return nil
}

var headerName = regexp.MustCompile(`^[-A-Za-z0-9]+$`)

// A bad name is never quoted, since it is often a whole header, value and all.
const headerNameRule = "must be made of letters, digits and hyphens"

// Validate says why the API server would reject the header, or the kubelet
// could not send it. The error never holds the value.
func (h Header) Validate() error {
	if !headerName.MatchString(h.Name) {
		return errors.New("a header's name " + headerNameRule)
	}
	if !httpguts.ValidHeaderFieldValue(h.Value) {
		return fmt.Errorf("the value of header %s has a line break or another control character", h.Name)
	}
	return nil
}

func validPort(port int) bool { return port >= 1 && port <= math.MaxUint16 }

// fault is what is wrong with one field of a probe.
type fault struct {
	// path leads from the probe to the field, as in "httpGet.port". It is empty for the probe itself.
	path    string
	message string
}

type faults []fault

func (f *faults) add(path, format string, args ...any) {
	*f = append(*f, fault{path, fmt.Sprintf(format, args...)})
}

func (f fault) describe(role Role) string {
	return joinPath(role.Field(), f.path) + " " + f.message
}

func joinPath(parent, child string) string {
	if parent == "" || child == "" {
		return parent + child
	}
	return parent + "." + child
}
