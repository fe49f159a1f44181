package report

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

func mustRead(t *testing.T, saved string) *Record {
	t.Helper()
	r, err := Read(strings.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// scrambler fills a record with values that are valid, but make no sense together.
type scrambler struct {
	*rand.Rand
	latency Latency
}

func (s scrambler) fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if s.IntN(4) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			s.fill(v.Elem())
		}
	case reflect.Slice:
		for range s.IntN(4) {
			v.Set(reflect.Append(v, s.make(v.Type().Elem())))
		}
	case reflect.Map:
		if s.IntN(2) > 0 {
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(s.make(v.Type().Key()), s.make(v.Type().Elem()))
		}
	case reflect.Struct:
		s.fillStruct(v)
	case reflect.String:
		choices := closedSets[v.Type()]
		if choices == nil {
			choices = []string{"", "a", `"\`, "{[,:]}", "界\U000e0001", strings.ToValidUTF8(hostile, "")}
		}
		v.SetString(choices[s.IntN(len(choices))])
	case reflect.Bool:
		v.SetBool(s.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt([]int64{1, 3, 1 << 30}[s.IntN(3)])
	case reflect.Float64:
		v.SetFloat([]float64{0, 1e-9, s.Float64(), s.Float64() * 1e4, float64(maxMillis)}[s.IntN(5)])
	}
}

func (s scrambler) make(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	s.fill(v)
	return v
}

func (s scrambler) fillStruct(v reflect.Value) {
	for field, item := range v.Fields() {
		if field.IsExported() {
			s.fill(item)
		}
	}
	switch part := v.Addr().Interface().(type) {
	case *time.Time:
		*part = time.Unix(s.Int64N(1<<32), s.Int64N(1e9)).UTC()
	case *Latency:
		part.Encoded = []string{"", "", "", s.latency.Encoded}[s.IntN(4)]
	case *Span:
		part.Start, part.End = 0, max(part.Start, part.End)
	case *Sample:
		part.Stage = 0
	case *StageFigures:
		part.Stage = 0
	}
}

func scrambledRecord(seed uint64) *Record {
	s, r := scrambler{rand.New(rand.NewPCG(seed, 0)), latencyOf(0, 3, 2000)}, new(Record)
	for len(r.Stages) == 0 || len(r.Streams) == 0 {
		*r = Record{}
		s.fill(reflect.ValueOf(r).Elem())
	}
	r.SchemaVersion, r.Streams = SchemaVersion, r.Streams[:1]
	r.Verdict = Fail // a pass would have to agree with the rest
	for i := range r.Probes {
		r.Probes[i].Stream = r.Streams[0].ID
	}
	return r
}

func TestAnyRecordSurvivesSavingAndRenders(t *testing.T) {
	t.Parallel()
	validate := compileSchema(t, recordSchemaPath)
	for seed := range uint64(12) {
		r := scrambledRecord(seed)
		saved := render(t, r, JSON)
		if diff := cmp.Diff(r, mustRead(t, saved), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("seed %d (-saved +loaded):\n%s", seed, diff)
		}
		if err := validate(saved); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, f := range Formats() {
			if out := render(t, r, f); strings.Contains(out, "NaN") || strings.Contains(out, "+Inf") || strings.Contains(out, "%!") {
				t.Fatalf("seed %d: %s holds something that is no number", seed, f)
			}
		}
	}
}

func TestJSONKeepsASampleToALine(t *testing.T) {
	t.Parallel()
	saved := render(t, passingRun(), JSON)
	for _, want := range []string{
		"{\n  \"schemaVersion\": 1,\n", `"inconclusiveReasons": [],`,
		"\n        {\"stage\": 0, \"dueMs\": 100, \"sentMs\": 100, ", "\n        {\"atMs\": 6000, \"due\": 50, ",
	} {
		if !strings.Contains(saved, want) {
			t.Errorf("no %q", want)
		}
	}
}

func TestReadTakesWhatPowerShellSaves(t *testing.T) {
	t.Parallel()
	want := lintRecord()
	want.Summary = "Größe ≥ 1"
	saved := strings.ReplaceAll(render(t, want, JSON), "\n", "\r\n")
	inputs := []string{saved, "\ufeff" + saved, "\n\n" + strings.TrimSpace(saved)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(saved)
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, encoded)
	}
	for _, input := range inputs {
		if diff := cmp.Diff(want, mustRead(t, input), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%.8q:\n%s", input, diff)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	t.Parallel()
	saved := render(t, probeRecord(), JSON)
	damaged := func(damage func(*Record)) string {
		r := failingRun(1000)
		r.Streams[0].Samples, r.Probes[0].Grid, r.Probes[1].Grid = r.Streams[0].Samples[:3], nil, nil
		damage(r)
		return render(t, r, JSON)
	}
	wide := hdrhistogram.New(1, 1<<20, 5)
	if err := wide.RecordValue(1); err != nil {
		t.Fatal(err)
	}
	for want, input := range map[string]string{
		"it is empty":                    " \n",
		"it is no JSON object":           render(t, passingRun(), Text),
		"it has no schemaVersion":        render(t, passingRun(), SARIF),
		"cut short at line 3":            saved[:30],
		"not valid JSON: line 2":         "{}\n{}\n",
		"not valid JSON: line 1":         `{"schemaVersion": 1,}`,
		"upgrade probebench":             `{"schemaVersion": 2, "probes": 5}`,
		`line 2: "probes" cannot be`:     "{\"schemaVersion\": 1,\n\"probes\": 5}",
		"full of empty items":            `{"schemaVersion": 1, "probes": [` + strings.Repeat("{},", 50_000) + "{}]}",
		`verdict: "ok" is not pass`:      damaged(func(r *Record) { r.Verdict = "ok" }),
		`probes[1].action: "" is not`:    damaged(func(r *Record) { r.Probes[1].Action = "" }),
		"samples[2].stage: there is no":  damaged(func(r *Record) { r.Streams[0].Samples[2].Stage = 3 }),
		"byStage[0].stage: there is no":  damaged(func(r *Record) { r.Probes[0].ByStage[0].Stage = -1 }),
		`kubelet["x"][0].stage`:          damaged(func(r *Record) { r.Streams[0].Kubelet = map[string][]Sample{"x": {{Stage: 9, Outcome: "success"}}} }),
		"sentMs: -1 ms is not between":   damaged(func(r *Record) { r.Streams[0].Samples[0].Sent = -1 }),
		"stages[2].endMs: 1e+300 ms":     damaged(func(r *Record) { r.Stages[2].End = 1e300 }),
		"stages[1]: it ends before":      damaged(func(r *Record) { r.Stages[1].End = 0 }),
		"stages[2]: it starts before":    damaged(func(r *Record) { r.Stages[2].Start = 0 }),
		"gate.headroom: -2 is not":       damaged(func(r *Record) { r.Gate.Headroom = -2 }),
		"probes[0]: periodSeconds is 0":  damaged(func(r *Record) { r.Probes[0].Settings.PeriodSeconds = 0 }),
		"recommended timeoutSeconds is":  damaged(func(r *Record) { r.Probes[0].Recommended.TimeoutSeconds = -1 }),
		`there is no stream "x"`:         damaged(func(r *Record) { r.Probes[0].Stream = "x" }),
		"is used twice":                  damaged(func(r *Record) { r.Streams = append(r.Streams, r.Streams[0]) }),
		"load.latencyMs.histogram: deco": damaged(func(r *Record) { r.Load.Latency.Encoded = "HIST" }),
		"it has 5 significant digits":    damaged(func(r *Record) { r.Load.Latency = LatencyOf(wide) }),
	} {
		if _, err := Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Read(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

func TestReadHasASizeLimit(t *testing.T) {
	t.Parallel()
	if _, err := readJSON(strings.NewReader("{"+strings.Repeat(" ", 1<<20)), 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("a stream: got %v", err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "sparse.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(maxRecordBytes + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(file); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
		t.Errorf("a file: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	short := failingRun(1000)
	short.Streams[0].Samples = short.Streams[0].Samples[48:52]
	for _, r := range []*Record{short, lintRecord(), probeRecord(), scrambledRecord(1)} {
		f.Add([]byte(render(f, r, JSON)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, format := range Formats() {
			render(t, r, format)
		}
		renderAs(t, r, Style{Brief: true})
		saved := render(t, r, JSON)
		if again := render(t, mustRead(t, saved), JSON); again != saved {
			t.Errorf("saving twice differs:\n%s", cmp.Diff(saved, again))
		}
	})
}

func TestAPassThatTheRecordContradictsIsRefused(t *testing.T) {
	t.Parallel()
	for name, build := range examples {
		r := withFewSamples(build())
		wasPass := r.Verdict == Pass
		r.Verdict = Pass
		if _, err := Read(strings.NewReader(render(t, r, JSON))); (err == nil) != wasPass {
			t.Errorf("%s, edited to pass: %v", name, err)
		}
	}
}

func TestKindsFromALaterReleaseAreKept(t *testing.T) {
	t.Parallel()
	r := withFewSamples(failingRun(30_000))
	r.Command, r.Stages[2].Kind, r.Probes[0].Marks[0].Kind = "later-command", "later-stage", "later-mark"
	saved := render(t, r, JSON)
	read := mustRead(t, saved)
	if render(t, read, JSON) != saved {
		t.Error("the record has changed")
	}
	for _, f := range []Format{Text, HTML} {
		if !strings.Contains(render(t, read, f), "later stage") {
			t.Errorf("%s does not show the stage", f)
		}
	}
}
