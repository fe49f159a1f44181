// Command probebench measures Kubernetes probes under load, says what the
// kubelet would do, and recommends settings.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/probebench/probebench/internal/launch"
)

func main() {
	launch.RunWatchdogIfAsked()

	// A closed pipe must be a write error, so that files are still saved and children ended.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		fmt.Fprintln(os.Stderr, "\nStopping. Interrupt again to quit at once.")
		interrupt()
		<-signals
		os.Exit(int(exitInconclusive))
	}()

	os.Exit(int(execute(ctx, os.Args, console{in: os.Stdin, out: os.Stdout, err: os.Stderr})))
}
