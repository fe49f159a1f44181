//go:build linux || darwin

package launch

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// CheckSignal says why a signal such as SIGTERM cannot be sent, if it cannot.
func CheckSignal(name string) error {
	if unix.SignalNum(name) == 0 {
		return fmt.Errorf("%q is not the name of a signal, such as SIGTERM or SIGQUIT", name)
	}
	return nil
}

func (t *tree) signalFirst(name string) error { return send(t.leader, unix.SignalNum(name)) }

func (t *tree) isFirst() bool { return t.first }

// beside has a command see the tree's processes by the numbers that they know themselves by.
func (t *tree) beside(command []string) []string {
	if !t.first {
		return command
	}
	enter := []string{"nsenter", "--target", strconv.Itoa(t.leader), "--pid"}
	if os.Geteuid() != 0 {
		enter = append(enter, "--user", "--preserve-credentials")
	}
	return append(append(enter, "--"), command...)
}

// IfAbandoned runs a command if probebench is killed before it calls dismiss.
func IfAbandoned(command []string) (dismiss func(), err error) {
	t, err := startTree(order{Command: command, IfAbandoned: true}, nil, nil)
	if err != nil {
		return nil, err
	}
	return func() {
		t.terminate()
		_ = t.release() // It has run nothing.
	}, nil
}
