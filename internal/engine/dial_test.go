package engine

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// An engine in a virtual machine shows no sockets, and its proxy hangs up where nothing listens.
func TestAProxyDoesNotPassATCPProbe(t *testing.T) {
	t.Parallel()
	for _, appListens := range []bool{false, true} {
		proxy, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { proxy.Close() })
		go func() {
			if conn, err := proxy.Accept(); err == nil {
				defer conn.Close()
				if appListens {
					_, _ = io.Copy(io.Discard, conn)
				}
			}
		}()
		p := prober.Prober{PodIP: "127.0.0.1", Dial: func(ctx context.Context, _ string) (net.Conn, error) {
			return new(Container).Dial(ctx, proxy.Addr().String(), 80, true)
		}}
		if result, err := p.Probe(t.Context(), targets.Request{Handler: targets.TCPSocket, Port: 80}, time.Minute); err != nil || result.Outcome.Passed() != appListens {
			t.Errorf("the app listens: %t; got %+v, %v", appListens, result, err)
		}
	}
}
