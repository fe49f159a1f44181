//go:build e2e && unix

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// childArgument makes the test binary an app for probebench to start.
const childArgument = "child"

// child is the end of a command line that starts such an app.
func child(t *testing.T, flags ...string) []string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return append([]string{"--", self, childArgument}, flags...)
}

func runChild(args []string) int {
	flags := flag.NewFlagSet(childArgument, flag.ExitOnError)
	address := flags.String("listen", "", "address to serve at")
	heartbeat := flags.String("heartbeat", "", "file to rewrite instead")
	pidFile := flags.String("pid-file", "", "file for the process id")
	delay := flags.Duration("delay", 0, "time before it listens")
	stallFrom := flags.Duration("stall-from", 0, "time at which it stops answering")
	stallUntil := flags.Duration("stall-until", 0, "time at which it answers again")
	life := flags.Duration("life", 10*time.Minute, "time after which it crashes")
	exitOn(flags.Parse(args))

	start := time.Now()
	if *pidFile != "" {
		exitOn(os.WriteFile(*pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600))
	}
	go func() {
		time.Sleep(*delay)
		for *heartbeat != "" {
			exitOn(os.WriteFile(*heartbeat, nil, 0o600))
			time.Sleep(200 * time.Millisecond)
		}
		exitOn(http.ListenAndServe(*address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if age := time.Since(start); age >= *stallFrom {
				time.Sleep(*stallUntil - age)
			}
		})))
	}()
	time.Sleep(*life)
	fmt.Println("out of memory")
	return 7
}

// awaitGone checks that the processes whose ids a file lists all end.
func awaitGone(t *testing.T, pidFile string) {
	t.Helper()
	text, err := os.ReadFile(pidFile)
	if err != nil || len(text) == 0 {
		t.Fatalf("no process wrote its id: %v", err)
	}
	for field := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(field)
		if err != nil {
			t.Fatal(err)
		}
		eventually(t, "process "+field+" to end", func() bool {
			// An orphan stays a zombie where nothing reaps it.
			stat, _ := os.ReadFile("/proc/" + field + "/stat")
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}
