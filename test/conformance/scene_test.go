//go:build unix

package conformance

import (
	"crypto/tls"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A scene is the servers that one prober meets, and what they received.
type scene struct {
	t       *testing.T
	ip      string
	timeout time.Duration

	mu        sync.Mutex
	ports     []int
	listeners []net.Listener
	conns     []*recordedConn
}

// A server sets itself up in a scene, and returns its port.
type server func(*scene) int

func newScene(t *testing.T, ip string, timeout time.Duration) *scene {
	t.Helper()
	return &scene{t: t, ip: ip, timeout: timeout}
}

// bind opens a port that nobody accepts on.
func (s *scene) bind() (*net.TCPListener, int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(s.ip)})
	if err != nil && s.ip == "::1" {
		s.t.Skip("no IPv6 on loopback:", err)
	} else if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { listener.Close() })
	port := listener.Addr().(*net.TCPAddr).Port
	s.ports = append(s.ports, port)
	return listener, port
}

// listen records each connection: under a TLS config, its hello and its plaintext.
func (s *scene) listen(config *tls.Config) (net.Listener, int) {
	listener, port := s.bind()
	s.listeners = append(s.listeners, listener)
	return recorder{listener, s, config}, port
}

type recorder struct {
	*net.TCPListener
	scene  *scene
	config *tls.Config
}

func (r recorder) Accept() (net.Conn, error) {
	socket, err := r.AcceptTCP()
	if err != nil {
		return nil, err
	}
	conn := &recordedConn{Conn: socket, socket: socket, scene: r.scene}
	if r.config != nil {
		conn.Conn = tls.Server(socket, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			r.scene.mu.Lock()
			defer r.scene.mu.Unlock()
			conn.hello = fmt.Sprintf("SNI %q ALPN %q versions %x ciphers %x curves %v signatures %v extensions %v\n",
				h.ServerName, h.SupportedProtos, h.SupportedVersions, h.CipherSuites, h.SupportedCurves, h.SignatureSchemes, h.Extensions)
			return r.config, nil
		}})
	}
	r.scene.mu.Lock()
	defer r.scene.mu.Unlock()
	r.scene.conns = append(r.scene.conns, conn)
	return conn, nil
}

type recordedConn struct {
	net.Conn
	socket *net.TCPConn
	scene  *scene
	// The scene's lock guards the rest.
	hello  string
	read   []byte
	closed bool
}

func (c *recordedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.scene.mu.Lock()
	defer c.scene.mu.Unlock()
	c.read = append(c.read, p[:n]...)
	return n, err
}

func (c *recordedConn) Close() error {
	c.scene.mu.Lock()
	c.closed = true
	c.scene.mu.Unlock()
	return c.Conn.Close()
}

// received waits for the servers to finish, and describes each connection.
func (s *scene) received(openingOnly bool) []string {
	// A listener accepts in order, so once it has a last connection it has all.
	isLast := map[string]bool{}
	for _, listener := range s.listeners {
		last, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return []string{err.Error()}
		}
		isLast[last.LocalAddr().String()+listener.Addr().String()] = true
		last.Close()
	}
	for deadline := time.Now().Add(ample); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		var all []string
		lasts, open := 0, false
		for _, conn := range s.conns {
			open = open || !conn.closed
			if isLast[conn.RemoteAddr().String()+conn.LocalAddr().String()] {
				lasts++
			} else {
				all = append(all, conn.hello+s.anonymous(describe(string(conn.read), openingOnly)))
			}
		}
		s.mu.Unlock()
		if lasts == len(isLast) && !open {
			if openingOnly {
				return all[:min(len(all), 1)]
			}
			return all
		}
	}
	s.t.Error("a connection was left open")
	return nil
}

var (
	sourcePort = regexp.MustCompile(`:\d+->`)
	anyPort    = regexp.MustCompile(`:\d{4,5}\b`)
)

// anonymous replaces the ports, which differ between the two scenes.
func (s *scene) anonymous(text string) string {
	return anyPort.ReplaceAllStringFunc(sourcePort.ReplaceAllString(text, ":<source>->"), func(match string) string {
		port, _ := strconv.Atoi(match[1:])
		if i := slices.Index(s.ports, port); i >= 0 {
			return fmt.Sprintf(":<port %d>", i)
		}
		return match
	})
}

// describe gives HTTP/1 byte for byte, and HTTP/2 frame by frame.
func describe(stream string, openingOnly bool) string {
	if strings.HasPrefix(stream, "\x16\x03") {
		return "a TLS handshake"
	}
	if openingOnly {
		return stream[:min(len(stream), len("GET /"))]
	}
	frames, isHTTP2 := strings.CutPrefix(stream, http2.ClientPreface)
	if !isHTTP2 {
		return stream
	}
	framer := http2.NewFramer(nil, strings.NewReader(frames))
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	var lines []string
	for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
		// Acknowledgements, pings and goodbyes come in no fixed order.
		switch frame := frame.(type) {
		case *http2.SettingsFrame:
			for i := range frame.NumSettings() {
				lines = append(lines, frame.Setting(i).String())
			}
		case *http2.MetaHeadersFrame:
			lines = append(lines, describeHeaders(frame)...)
		case *http2.DataFrame:
			lines = append(lines, fmt.Sprintf("DATA %q, end %t", frame.Data(), frame.StreamEnded()))
		}
	}
	return strings.Join(lines, "\n")
}

func describeHeaders(frame *http2.MetaHeadersFrame) []string {
	fields := slices.Clone(frame.RegularFields())
	// net/http writes them in the order of a map.
	slices.SortStableFunc(fields, func(a, b hpack.HeaderField) int { return strings.Compare(a.Name, b.Name) })
	lines := []string{fmt.Sprintf("HEADERS, end %t", frame.StreamEnded())}
	for _, field := range slices.Concat(frame.PseudoFields(), fields) {
		if field.Name == "grpc-timeout" {
			field.Value = "<the time that is left>"
		}
		lines = append(lines, field.Name+": "+field.Value)
	}
	return lines
}
