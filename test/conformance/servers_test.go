//go:build unix

package conformance

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"
)

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// A step is one thing that a scripted server does with a connection.
type step func(*recordedConn)

// accepting runs the steps on each connection, and then closes it.
func accepting(config *tls.Config, steps ...step) server {
	return func(s *scene) int {
		listener, port := s.listen(config)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go func() {
					defer conn.Close()
					do(steps...)(conn.(*recordedConn))
				}()
			}
		}()
		return port
	}
}

// script reads a request before it runs the steps.
func script(steps ...step) server {
	return accepting(nil, onRequest(func(string) step { return do(steps...) }))
}

func answers(response string) server { return script(send(response)) }

func do(steps ...step) step {
	return func(conn *recordedConn) {
		for _, next := range steps {
			next(conn)
		}
	}
}

// onRequest reads the head of a request, and goes on by its target.
func onRequest(route func(target string) step) step {
	return func(conn *recordedConn) {
		lines := bufio.NewScanner(conn)
		var head []string
		for lines.Scan() && lines.Text() != "" {
			head = append(head, strings.Fields(lines.Text())...)
		}
		if len(head) > 1 {
			route(head[1])(conn)
		}
	}
}

func send(text string) step {
	return func(conn *recordedConn) { _, _ = io.WriteString(conn, text) }
}

// pause sleeps for a share of the probe's timeout.
func pause(share float64) step {
	return func(conn *recordedConn) { time.Sleep(time.Duration(share * float64(conn.scene.timeout))) }
}

// hold keeps the connection until the prober closes it.
func hold(conn *recordedConn) { _, _ = io.Copy(io.Discard, conn) }

func reset(conn *recordedConn) { _ = conn.socket.SetLinger(0) }

func endless(conn *recordedConn) {
	for chunk := make([]byte, 4096); ; {
		if _, err := conn.Write(chunk); err != nil {
			return
		}
	}
}

func response(status int, body string, headers ...string) string {
	head := append([]string{fmt.Sprintf("HTTP/1.1 %03d Text", status), fmt.Sprint("Content-Length: ", len(body))}, headers...)
	return strings.Join(head, "\r\n") + "\r\n\r\n" + body
}

// overHTTP2 sees only plaintext, since the listener takes off any TLS.
func overHTTP2(config *tls.Config, handler http.HandlerFunc) server {
	return func(s *scene) int {
		listener, port := s.listen(config)
		server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
		server.Protocols.SetUnencryptedHTTP2(true)
		go func() { _ = server.Serve(listener) }()
		return port
	}
}

func sayOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }

// closedPort is bound, so that no other server takes it, and does not listen.
func closedPort(s *scene) int {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	s.must(err)
	s.t.Cleanup(func() { syscall.Close(socket) })
	s.must(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	s.must(err)
	port := address.(*syscall.SockaddrInet4).Port
	s.ports = append(s.ports, port)
	return port
}

func neverAccepts(s *scene) int {
	_, port := s.bind()
	return port
}

func fullQueue(s *scene) int {
	listener, port := s.bind()
	raw, err := listener.SyscallConn()
	s.must(err)
	s.must(raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 1) }))
	s.must(err)
	for {
		conn, err := net.DialTimeout("tcp", listener.Addr().String(), s.timeout/4)
		if err != nil {
			return port
		}
		s.t.Cleanup(func() { conn.Close() })
	}
}

func (s *scene) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}
