package launch

import "errors"

var errNoSignals = errors.New("a stop signal cannot be sent on Windows; use --clone")

// CheckSignal says why a signal such as SIGTERM cannot be sent.
func CheckSignal(string) error { return errNoSignals }

func (*tree) signalFirst(string) error { return errNoSignals }

func (*tree) isFirst() bool { return false }

func (*tree) beside(command []string) []string { return command }

// IfAbandoned does nothing on Windows, which has no watchdog.
func IfAbandoned([]string) (dismiss func(), err error) { return func() {}, nil }
