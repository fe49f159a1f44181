//go:build cluster && linux

package cluster_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// proxy is a bad network between probebench and the API server.
type proxy struct {
	listener net.Listener
	// delay is added on the way to the server.
	delay time.Duration

	mu    sync.Mutex
	conns []net.Conn
}

func (l *lab) newProxy(delay time.Duration) *proxy {
	l.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		l.Fatal(err)
	}
	p := &proxy{listener: listener, delay: delay}
	context.AfterFunc(l.Context(), func() {
		listener.Close()
		p.cut()
	})
	return p
}

// interpose changes a kubeconfig to go through the proxy.
func (p *proxy) interpose(cluster *clientapi.Cluster, _ *clientapi.AuthInfo) {
	server := strings.TrimPrefix(cluster.Server, "https://")
	cluster.Server = "https://" + p.listener.Addr().String()
	go func() {
		for {
			near, err := p.listener.Accept()
			if err != nil {
				return
			}
			go p.carry(near, server)
		}
	}()
}

func (p *proxy) carry(near net.Conn, server string) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	p.mu.Lock()
	p.conns = append(p.conns, near)
	p.mu.Unlock()
	go func() {
		p.copyLate(far, near)
		far.Close()
	}()
	_, _ = io.Copy(near, far)
}

func (p *proxy) copyLate(to io.Writer, from io.Reader) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		for {
			data := make([]byte, 4096)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			packets <- packet{data[:n], time.Now().Add(p.delay)}
		}
	}()
	for packet := range packets {
		time.Sleep(time.Until(packet.due))
		_, _ = to.Write(packet.data)
	}
}

// cut breaks every connection. New ones can be made.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
}
