//go:build unix

package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"sync"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// certificate is self-signed, expired and for another name.
var certificate = sync.OnceValue(func() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	template := &x509.Certificate{DNSNames: []string{"wrong.invalid"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
})

func secure(protocols ...string) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{certificate()}, NextProtos: protocols}
}

func upTo(version uint16) *tls.Config {
	config := secure()
	config.MinVersion, config.MaxVersion = tls.VersionTLS10, version
	return config
}

func mutual(protocols ...string) *tls.Config {
	config := secure(protocols...)
	config.ClientAuth = tls.RequireAnyClientCert
	return config
}

// drain takes what follows a failed handshake, or closing would reset the connection.
func drain(conn *recordedConn) { _, _ = io.Copy(io.Discard, conn.socket) }

func https(config *tls.Config) server {
	return accepting(config, onRequest(func(string) step { return send(ok) }), drain)
}

// plainHTTP rejects whatever comes, as a web server rejects another protocol.
var plainHTTP = accepting(nil, func(conn *recordedConn) { _, _ = conn.Read(make([]byte, 64)) }, send(response(400, "")), hold)

func goHTTPS(s *scene) int {
	listener, port := s.listen(nil)
	server := &http.Server{TLSConfig: secure(), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return port
}

func stallBody(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func tlsBehaviours() []behaviour {
	tlsOn, h2c := targets.Request{TLS: true}, targets.Request{H2C: true}
	h2 := func(handler http.HandlerFunc) server { return overHTTP2(secure("h2"), handler) }
	custom := headers("Host", "shop.invalid", "Cookie", "a=1; b=2", "X-Mine", "1", "X-Mine", "2", "Connection", "keep-alive")
	return []behaviour{
		{name: "TLS handshake stalls", request: tlsOn, server: accepting(nil, hold), want: fails(prober.CauseTimeout)},
		{name: "TLS with a bad certificate", request: tlsOn, server: https(secure()), want: passes},
		{name: "TLS with HTTP 1.1 negotiated", request: tlsOn, server: https(secure("http/1.1")), want: passes},
		{name: "TLS 1.2", request: tlsOn, server: https(upTo(tls.VersionTLS12)), want: passes},
		{name: "TLS 1.1", request: tlsOn, server: https(upTo(tls.VersionTLS11)), want: fails(prober.CauseTLS)},
		{name: "TLS wants a client certificate", request: tlsOn, server: https(mutual()), racy: alertPrefix, want: fails(prober.CauseTLS)},
		{name: "TLS sends SNI for a name", request: targets.Request{TLS: true, Host: "localhost"}, server: https(secure()), want: passes},
		{name: "TLS sends no SNI for Host", request: targets.Request{TLS: true, Headers: custom}, server: https(secure()), want: passes},
		{name: "HTTPS to a plain port", request: tlsOn, server: plainHTTP, want: fails(prober.CauseServerPlain)},
		{name: "HTTPS to a closed port", request: tlsOn, server: closedPort, want: fails(prober.CauseRefused)},
		{name: "HTTP to a Go TLS server", server: goHTTPS, want: fails(prober.CauseServerTLS)},
		{name: "h2 offered", request: tlsOn, server: overHTTP2(secure("h2", "http/1.1"), sayOK), want: passes},
		{name: "h2 only", request: tlsOn, server: h2(sayOK), want: passes},
		{name: "h2 with headers", request: targets.Request{TLS: true, Path: "/a b?x=1", Headers: custom}, server: h2(sayOK), want: passes},
		{name: "h2 404", request: tlsOn, server: h2(http.NotFound), want: fails(prober.CauseStatus)},
		{name: "h2 redirect loop", request: tlsOn, server: h2(http.RedirectHandler("/", http.StatusFound).ServeHTTP), want: fails(prober.CauseRedirectLoop)},
		{name: "h2 stream reset", request: tlsOn, server: h2(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), want: fails(prober.CauseClosed)},
		{name: "h2 body stalls", request: tlsOn, server: h2(stallBody), timeout: time.Second, racy: lateBody, want: discarded(prober.CauseBodyTimeout)},
		{
			name: "h2 headers late", request: tlsOn, server: h2(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
			timeout: time.Second, racy: late, want: fails(prober.CauseTimeout),
		},
		{name: "h2c", request: h2c, server: overHTTP2(nil, sayOK), want: passes},
		{name: "h2c to HTTP 1.1", request: h2c, server: plainHTTP, racy: anyError, openingOnly: true, want: fails(prober.CauseMalformed)},
		{name: "HTTP 1.1 to an h2c server", server: accepting(nil, func(conn *recordedConn) { _, _ = conn.Read(make([]byte, 24)) }), want: fails(prober.CauseClosed)},
	}
}
