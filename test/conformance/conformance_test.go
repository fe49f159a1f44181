//go:build unix

package conformance

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const (
	// ample is the timeout of a behaviour that is not about time.
	ample = 20 * time.Second
	// atOnce is how many behaviours run together. They mostly wait.
	atOnce = 24
)

// A behaviour is a request, a server and the verdict that they must lead to.
type behaviour struct {
	name string
	// request gets the server's port, unless it has a port or a port name.
	request targets.Request
	podIP   string
	server  server
	want    verdict
	// timeout is set where the behaviour is about time.
	timeout time.Duration
	// racy matches the part of a message that Go words by a race.
	racy *regexp.Regexp
	// openingOnly is for a connection that breaks down, where the number of
	// redials and of bytes sent before the breakdown is a race.
	openingOnly bool
}

type verdict struct {
	outcome prober.Outcome
	cause   prober.Cause
}

var passes = verdict{outcome: prober.Success}

func fails(cause prober.Cause) verdict     { return verdict{prober.Failure, cause} }
func discarded(cause prober.Cause) verdict { return verdict{prober.Discarded, cause} }

// An observation is all that is compared.
type observation struct {
	Outcome                prober.Outcome
	Message, Reason, Event string
	// Received has an entry for each connection.
	Received []string
}

func TestMain(m *testing.M) {
	launch.RunWatchdogIfAsked()
	os.Exit(m.Run())
}

func TestConformance(t *testing.T) {
	all := slices.Concat(tlsBehaviours(), timingBehaviours(), grpcBehaviours(), tcpBehaviours(), requestBehaviours(),
		statusBehaviours(), redirectBehaviours(), bodyBehaviours(), syntaxBehaviours(), execBehaviours())
	var ran, agreed atomic.Int64
	var group errgroup.Group
	group.SetLimit(atOnce) // t.Parallel would allow only as many as there are cores.
	for _, b := range all {
		group.Go(func() error {
			t.Run(b.name, func(t *testing.T) {
				b.check(t)
				ran.Add(1)
				if !t.Failed() {
					agreed.Add(1)
				}
			})
			return nil
		})
	}
	_ = group.Wait()
	fmt.Printf("conformance: %d of %d behaviours agree with Kubernetes %s\n", agreed.Load(), ran.Load(), release)
}

// check gives a behaviour that is about time two more tries on a slower clock,
// since a busy machine can make either prober miss a step. A real difference
// shows on every clock.
func (b behaviour) check(t *testing.T) {
	t.Helper()
	timeout := cmp.Or(b.timeout, ample)
	difference := b.compare(t, timeout)
	for difference != "" && timeout < 4*time.Second {
		t.Logf("with a timeout of %v:\n%s", timeout, difference)
		timeout *= 2
		difference = b.compare(t, timeout)
	}
	if difference != "" {
		t.Error(difference)
	}
}

func (b behaviour) compare(t *testing.T, timeout time.Duration) string {
	t.Helper()
	podIP := cmp.Or(b.podIP, "127.0.0.1")
	theirScene, ourScene := newScene(t, podIP, timeout), newScene(t, podIP, timeout)
	theirRequest, ourRequest := b.stage(theirScene), b.stage(ourScene)

	var theirs observation
	var both sync.WaitGroup
	both.Go(func() { theirs = b.settle(theirScene, kubeletProbe(podIP, theirRequest, timeout)) })
	result, err := prober.Prober{PodIP: podIP, KubeletVersion: release, Exec: launch.Environment{}.Exec}.Probe(t.Context(), ourRequest, timeout)
	ours := observation{Outcome: result.Outcome, Message: result.Message}
	ours.Reason, ours.Event = result.Event(targets.Liveness, "")
	ours = b.settle(ourScene, ours)
	both.Wait()

	if err != nil {
		return err.Error()
	}
	if diff := gocmp.Diff(theirs, ours); diff != "" {
		return "-kubelet +probebench:\n" + diff
	}
	if got := (verdict{result.Outcome, result.Cause}); got != b.want {
		return fmt.Sprintf("got %v, want %v: %s", got, b.want, result.Message)
	}
	if b.server != nil && b.want == passes && b.request.Handler != targets.TCPSocket && !slices.ContainsFunc(ours.Received, isRequest) {
		return fmt.Sprintf("no request was recorded: %q", ours.Received)
	}
	return ""
}

var isRequest = regexp.MustCompile(`GET |:path`).MatchString

func (b behaviour) stage(s *scene) targets.Request {
	request := b.request
	request.Handler = cmp.Or(request.Handler, targets.HTTPGet)
	if b.server != nil {
		request.Port = b.server(s)
	}
	return request
}

// settle adds what the servers received, and takes out what differs by chance.
func (b behaviour) settle(s *scene, seen observation) observation {
	seen.Received = s.received(b.openingOnly)
	for _, text := range []*string{&seen.Message, &seen.Event} {
		*text = s.anonymous(*text)
		if b.racy != nil {
			*text = b.racy.ReplaceAllString(*text, "<racy>")
		}
	}
	return seen
}
