//go:build e2e && linux

package audit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/probebench/probebench/report"
)

func build(tb testing.TB) (binary string) {
	tb.Helper()
	binary = filepath.Join(tb.TempDir(), "probebench")
	if out, err := exec.Command("go", "build", "-o", binary, "../../../cmd/probebench").CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	return binary
}

// run fails unless the exit status is as wanted.
func (s *server) run(tb testing.TB, binary string, want int, args ...string) ([]byte, *os.ProcessState) {
	tb.Helper()
	cmd := exec.Command(binary, append(args, "--server", s.URL)...)
	cmd.Env = []string{"HOME=" + tb.TempDir()}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != want {
		tb.Fatalf("%v: %v\n%s%.2000s", args, cmd.ProcessState, &stderr, out)
	}
	return out, cmd.ProcessState
}

func TestAuditOnlyReadsPageByPageAndEachNodeOnce(t *testing.T) {
	t.Parallel()
	s, binary := serve(t, 1200), build(t)
	out, _ := s.run(t, binary, 1, "audit", "-A", "-o", "json")
	record, err := report.Read(bytes.NewReader(out))
	if err != nil {
		t.Fatal(err)
	}
	for i, w := range record.History.Workloads {
		if isKilled := strings.HasSuffix(w.Name, "0"); len(w.Containers) != replicas || w.Verdict == report.Fail != isKilled || isKilled != (i < 24) {
			t.Errorf("number %d is %s, with %d containers: %s", i, w.Name, len(w.Containers), w.Verdict)
		}
	}
	if worst := record.Findings[0]; len(record.History.Workloads) != 240 || worst.ID != report.RestartedByProbe || !strings.HasPrefix(worst.Namespace, "team-") || s.unpaged > 0 {
		t.Errorf("%d workloads, %d lists without a limit, and first %+v", len(record.History.Workloads), s.unpaged, worst)
	}
	for request, count := range s.requests {
		if !strings.HasPrefix(request, "GET ") || strings.Contains(request, "/nodes/") && count != 1 {
			t.Errorf("%d × %s", count, request)
		}
	}

	for _, format := range report.Formats() {
		if out, _ := s.run(t, binary, 1, "audit", "-A", "-l", "app in (app-10,app-11)", "-o", string(format)); format != report.HLog && !bytes.Contains(out, []byte("app-10")) {
			t.Errorf("%s does not name the workload:\n%s", format, out)
		}
	}
	s.run(t, binary, 0, "audit", "-A", "--ignore", "restarted-by-probe")
	if out, _ := s.run(t, binary, 0, "lint", "-A"); !bytes.Contains(out, []byte("480 probes")) {
		t.Errorf("lint says %.200s", out)
	}
}

// BenchmarkAudit sets a large cluster beside one a tenth of its size.
func BenchmarkAudit(b *testing.B) {
	binary := build(b)
	for _, pods := range []int{500, 5000} {
		for _, format := range []string{"text", "json"} {
			b.Run(fmt.Sprint(pods, " pods as ", format), func(b *testing.B) {
				s := serve(b, pods)
				for b.Loop() {
					_, state := s.run(b, binary, 1, "audit", "-A", "-o", format)
					b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024, "MiB")
				}
			})
		}
	}
}
