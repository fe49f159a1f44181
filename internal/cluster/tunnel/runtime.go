package tunnel

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Runtime is how a container runtime's port-forward differs from a plain connection.
type Runtime struct {
	// linger is how long it waits, after one side of a connection has closed, before it ends the whole.
	linger time.Duration
	// passesClose says that it tells the app of the client's close at once.
	passesClose bool
	// hidesResets says that it reports a reset as an ordinary end.
	hidesResets bool
}

// RuntimeOf reads a node's containerRuntimeVersion. It takes any that it does not know for containerd's or CRI-O's kind.
func RuntimeOf(text string) Runtime {
	name, number, _ := strings.Cut(text, "://")
	if name == "docker" {
		return Runtime{linger: 500 * time.Millisecond, passesClose: true}
	}
	v, err := version.ParseGeneric(number)
	hides := name == "containerd" && err == nil && v.Major() == 1 && (v.Minor() == 6 && v.Patch() >= 22 || v.Minor() == 7 && v.Patch() >= 3)
	return Runtime{linger: time.Second, hidesResets: hides}
}

// leastLinger allows for the last bytes being read late.
func (r Runtime) leastLinger() time.Duration { return r.linger * 3 / 4 }
