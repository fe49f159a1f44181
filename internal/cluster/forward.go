package cluster

import (
	"context"
	"io"
	"net"
	"sync"

	"github.com/probebench/probebench/internal/address"
)

// Forward gives a program on this machine an address that leads to a port of the measured pod, until the session ends.
func (s *Session) Forward(ctx context.Context, port int) (*net.TCPAddr, error) {
	route := s.current()
	tunnel, err := openTunnel(ctx, route.client, route.pod.Name, s.options.Runtime)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tunnel.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer near.Close()
				if far, err := tunnel.Dial(ctx, address.Join(route.pod.Status.PodIP, port)); err == nil {
					splice(ctx, near, far)
				}
			})
		}
	})
	s.closers = append(s.closers, func() { listener.Close(); cancel(); serving.Wait(); tunnel.Close() })
	return listener.Addr().(*net.TCPAddr), nil
}

// splice copies both ways, until either end closes.
func splice(ctx context.Context, near, far net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var copying sync.WaitGroup
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		copying.Go(func() {
			_, _ = io.Copy(pair[0], pair[1]) // The program sees any failure as a closed connection.
			cancel()
		})
	}
	<-ctx.Done()
	near.Close()
	far.Close()
	copying.Wait()
}
