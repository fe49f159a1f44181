package report

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const maxMillis Millis = 7 * 24 * 60 * 60 * 1000

// closedSets are the types that gain no value without a new SchemaVersion.
var closedSets = map[reflect.Type][]string{
	reflect.TypeFor[Verdict]():        names(Pass, Fail, Inconclusive),
	reflect.TypeFor[Severity]():       names(SeverityError, SeverityWarning, SeverityNote),
	reflect.TypeFor[Action]():         names(Keep, Change, Add, Decline),
	reflect.TypeFor[targets.Role]():   names(targets.Startup, targets.Liveness, targets.Readiness),
	reflect.TypeFor[prober.Outcome](): names(prober.Success, prober.Warning, prober.Failure, prober.Discarded),
}

func names[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

// validate checks what [Read] promises.
func (r *Record) validate() error {
	v := validator{record: r, streams: map[string]bool{}}
	for i, stream := range r.Streams {
		if v.streams[stream.ID] {
			return fmt.Errorf("streams[%d]: the id %.80q is used twice", i, stream.ID)
		}
		v.streams[stream.ID] = true
	}
	if path, err := v.walk(reflect.ValueOf(r), false); err != nil {
		return fmt.Errorf("%s: %w", strings.TrimPrefix(path, "."), err)
	}
	for i := 1; i < len(r.Stages); i++ {
		if r.Stages[i].Start < r.Stages[i-1].Start {
			return fmt.Errorf("stages[%d]: it starts before the stage before it", i)
		}
	}
	if r.Command == CommandAudit && r.History == nil {
		return errors.New("history: an audit has one")
	}
	// Whoever reads only the verdict must not be told that such a record passed.
	if r.Verdict == Pass {
		if d := findings.Decide(r.conclusions(r.Probes, r.Findings), findings.Policy{}); d.Effect != findings.NoEffect || len(r.InconclusiveReasons) > 0 {
			return errors.New("verdict: it is pass, and the probes, findings or reasons in the record are not those of a pass")
		}
	}
	return nil
}

// validator visits every value by its type, so that a new field is checked from the start.
type validator struct {
	record  *Record
	streams map[string]bool
}

// walk returns the first fault in value, and the JSON path to it.
func (v validator) walk(value reflect.Value, optional bool) (path string, err error) {
	if optional && value.IsZero() {
		return "", nil
	}
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			return v.walk(value.Elem(), false)
		}
	case reflect.Slice, reflect.Map:
		for key, item := range value.Seq2() {
			if path, err := v.walk(item, false); err != nil {
				return fmt.Sprintf("[%#v]%s", key, path), err
			}
		}
	case reflect.Struct:
		return v.walkStruct(value)
	case reflect.String:
		if set, closed := closedSets[value.Type()]; closed && !slices.Contains(set, value.String()) {
			return "", fmt.Errorf("%.40q is not %s", value.String(), words.List(set, "or"))
		}
	case reflect.Float64:
		return "", checkNumber(value)
	}
	return "", nil
}

func (v validator) walkStruct(value reflect.Value) (path string, err error) {
	for field, item := range value.Fields() {
		if !field.IsExported() {
			continue
		}
		key, optional := jsonKey(field)
		if path, err := v.walk(item, optional); err != nil {
			if key != "" {
				path = "." + key + path
			}
			return path, err
		}
	}
	switch part := value.Interface().(type) {
	case Span:
		if part.End < part.Start {
			return "", errors.New("it ends before it starts")
		}
	case Sample:
		return ".stage", v.checkStage(part.Stage)
	case StageFigures:
		return ".stage", v.checkStage(part.Stage)
	case Latency:
		return ".histogram", checkHistogram(part)
	case ProbeHistory:
		return ".settings", checkSettings(part.Settings)
	case Probe:
		return "", v.checkProbe(part)
	}
	return "", nil
}

func checkNumber(value reflect.Value) error {
	const largest = 1e15
	n := value.Float()
	if value.Type() == reflect.TypeFor[Millis]() && (n < 0 || Millis(n) > maxMillis) {
		return fmt.Errorf("%g ms is not between 0 and 7 days", n)
	}
	if n < 0 || n > largest {
		return fmt.Errorf("%g is not between 0 and %g", n, largest)
	}
	return nil
}

func (v validator) checkStage(index int) error {
	if index < 0 || index >= len(v.record.Stages) {
		return fmt.Errorf("there is no stage %d in a record with %s", index, words.Count(len(v.record.Stages), "stage"))
	}
	return nil
}

func checkHistogram(l Latency) error {
	if l.Encoded == "" {
		return nil
	}
	h, err := l.Histogram()
	if err != nil {
		return err
	}
	// Each further digit takes ten times the memory to decode.
	if digits := h.SignificantFigures(); digits > 3 {
		return fmt.Errorf("it has %d significant digits, not 3", digits)
	}
	return nil
}

func (v validator) checkProbe(p Probe) error {
	if p.Stream != "" && !v.streams[p.Stream] {
		return fmt.Errorf("there is no stream %.80q", p.Stream)
	}
	if p.Assessment != nil && p.Recommended != nil {
		if err := checkSettings(*p.Recommended); err != nil {
			return fmt.Errorf("recommended %w", err)
		}
	}
	// A probe that was only listed or skipped keeps its settings, however wrong.
	if p.Stream == "" || p.Settings == nil {
		return nil
	}
	return checkSettings(*p.Settings)
}

func checkSettings(s targets.Settings) error {
	for _, field := range settingFields {
		if n := field.of(s); n < field.least || n > math.MaxInt32 {
			return fmt.Errorf("%s is %d, which is not between %d and %d", field.key, n, field.least, math.MaxInt32)
		}
	}
	return nil
}
