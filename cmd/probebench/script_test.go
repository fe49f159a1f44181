package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"probebench": main}) }

// TestScripts gives each script an app of its own at $APP.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(scriptedApp())
			env.Defer(server.Close)
			env.Setenv("APP", server.Listener.Addr().String())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs probebench, as in "exits 1 run URL", and checks the very status.
func exits(script *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := script.Exec("probebench", args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		script.Fatalf("%s, want %s", got, args[0])
	}
}

func scriptedApp() http.Handler {
	var requests atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch before := requests.Add(1) - 1; r.URL.Path {
		case "/requests":
			http.Error(w, strconv.FormatInt(before, 10)+" requests before this", http.StatusOK)
		case "/slow":
			time.Sleep(1100 * time.Millisecond)
		case "/down":
			http.Error(w, "the database is away", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "host", r.Host, "agent", r.UserAgent(), "key", r.Header.Get("X-Key"))
		}
	})
}
