package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/probebench/probebench/report"
)

// A dialer opens connections to one host and port.
type dialer struct {
	dial func(ctx context.Context, address string) (net.Conn, error)
	// addresses are tried in turn, from the one that last worked.
	addresses []string
	preferred atomic.Int32
	// tls is nil for cleartext.
	tls *tls.Config
}

func newDialer(ctx context.Context, config Config, endpoint Endpoint) (*dialer, error) {
	d := &dialer{dial: config.Dial, addresses: []string{endpoint.address()}}
	if endpoint.isTLS() {
		protocol := "http/1.1"
		if endpoint.isGRPC() || config.Protocol == H2 {
			protocol = "h2"
		}
		d.tls = &tls.Config{
			ServerName: (&url.URL{Host: config.authority(endpoint)}).Hostname(),
			NextProtos: []string{protocol},
			// A pod's certificate seldom names its address. The kubelet does not verify it either.
			InsecureSkipVerify: true,
		}
	}
	if d.dial != nil {
		return d, nil
	}
	// Without keep-alive packets, a connection costs four system calls less.
	network := net.Dialer{KeepAlive: -1}
	d.dial = func(ctx context.Context, address string) (net.Conn, error) {
		return network.DialContext(ctx, "tcp", address)
	}
	ips, err := resolve(ctx, endpoint.Host)
	if err != nil {
		return nil, fmt.Errorf("resolve the host: %w", err)
	}
	d.addresses = nil
	for _, ip := range ips {
		d.addresses = append(d.addresses, netip.AddrPortFrom(ip.Unmap(), uint16(endpoint.Port)).String())
	}
	return d, nil
}

func resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		// A hosts file may list just one of the two, and the app listen on the other.
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// connect opens a connection without TLS. If no address takes it, the error is
// that of the preferred one.
func (d *dialer) connect(ctx context.Context) (net.Conn, error) {
	var firstErr error
	first := int(d.preferred.Load())
	for offset := range d.addresses {
		i := (first + offset) % len(d.addresses)
		conn, err := d.dial(ctx, d.addresses[i])
		if err == nil {
			d.preferred.Store(int32(i))
			return conn, nil
		}
		if firstErr == nil {
			firstErr = err
		}
		if ctx.Err() != nil {
			// This address timed out, so have the next request try the following one first.
			d.preferred.CompareAndSwap(int32(first), int32((i+1)%len(d.addresses)))
			break
		}
	}
	return nil, firstErr
}

// secure adds TLS where the endpoint has it. It closes conn if that fails.
func (d *dialer) secure(ctx context.Context, conn net.Conn) (net.Conn, error) {
	if d.tls == nil {
		return conn, nil
	}
	secured := tls.Client(conn, d.tls)
	err := secured.HandshakeContext(ctx)
	if err == nil && d.tls.NextProtos[0] == "h2" && secured.ConnectionState().NegotiatedProtocol != "h2" {
		err = &classedError{report.LoadProtocol, errNoHTTP2}
	}
	if err != nil {
		conn.Close()
		if classify(err, report.LoadTLS) == report.LoadTLS {
			err = &classedError{report.LoadTLS, err}
		}
		return nil, err
	}
	return secured, nil
}
