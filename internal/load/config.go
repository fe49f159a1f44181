package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

// The limits of a [Config].
const (
	MaxEndpoints   = 64
	MaxBodySize    = 64 << 20
	MaxTimeout     = time.Hour
	DefaultTimeout = 30 * time.Second
)

const userAgent = "probebench"

// Protocol is the version of HTTP for http and https targets.
type Protocol string

// H2 on an http endpoint is cleartext HTTP/2 with prior knowledge.
const (
	HTTP1 Protocol = "http1"
	H2    Protocol = "h2"
)

// Config says what to send. Every field but Endpoints may be left out.
type Config struct {
	Endpoints []Endpoint
	// Method, Headers and Body are for the endpoints that lack their own. Method is GET by default, or POST where there is a body.
	Method string
	// Headers are metadata to a gRPC endpoint. One named Host replaces the endpoint's host.
	Headers []targets.Header
	// Body is the request message in JSON for a gRPC endpoint.
	Body []byte
	// Timeout limits a request from when it leaves, and its wait for a free client before that.
	Timeout  time.Duration
	Protocol Protocol
	// Protoset is a FileDescriptorSet, for gRPC servers without reflection.
	Protoset []byte
	// NewConnections gives each request a connection of its own.
	NewConnections bool
	// Seed, if set, gives an open loop random gaps. Without it they are even.
	Seed *int64
	// ValueSeed and Lines give the values that vary.
	ValueSeed int64
	Lines     vary.Lines
	Part      Part
	// Observe, if set, is given each request as it ends, from several goroutines.
	Observe func(Request) `json:"-"`
	// Dial replaces the network. Its connections must honour deadlines.
	Dial func(ctx context.Context, address string) (net.Conn, error) `json:"-"`
}

// Part is a generator's place among several that make one load, so that no two send the same {{seq}}.
type Part struct {
	Index, Count int
	// Before is the number of requests that earlier generators have numbered.
	Before int64
}

// Validate finds all the bad input that can be found without sending anything.
func (c Config) Validate() error {
	switch {
	case len(c.Endpoints) == 0:
		return errors.New("the load has no target")
	case len(c.Endpoints) > MaxEndpoints:
		return fmt.Errorf("the load has %d targets, and the limit is %d", len(c.Endpoints), MaxEndpoints)
	case c.Timeout < 0 || c.Timeout > MaxTimeout:
		return fmt.Errorf("the load timeout %v is not between 0 and %v", c.Timeout, MaxTimeout)
	case c.Protocol != "" && c.Protocol != HTTP1 && c.Protocol != H2:
		return fmt.Errorf("the load protocol %q is neither %s nor %s", c.Protocol, HTTP1, H2)
	}
	for _, endpoint := range c.Endpoints {
		if err := endpoint.validate(); err != nil {
			return fmt.Errorf("load %s: %w", endpoint, err)
		}
	}
	if err := c.validateFit(); err != nil {
		return err
	}
	for _, endpoint := range c.Endpoints {
		if err := c.eachMessage(endpoint, c.routesOf(endpoint), func(_ int, m *message) error { return c.validateCall(endpoint, m) }); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) validateRequest(e Endpoint, r requests.Request) error {
	switch {
	case len(r.Body) > MaxBodySize:
		return fmt.Errorf("the load body has %d bytes, and the limit is %d MiB", len(r.Body), MaxBodySize>>20)
	case !httpguts.ValidHeaderFieldName(r.Method) || r.Method == http.MethodConnect:
		return fmt.Errorf("the load method %q cannot be sent: use one such as GET or POST", r.Method)
	}
	for _, header := range r.Headers {
		if err := c.validateHeader(e, header); err != nil {
			return fmt.Errorf("load header %q: %w", header.Name, err)
		}
	}
	return nil
}

// validateCall checks the body of a gRPC call, as far as that can be done without its server.
func (c Config) validateCall(e Endpoint, m *message) error {
	if !e.isGRPC() {
		return nil
	}
	if m.hasBody && !json.Valid(bytes.TrimPrefix(m.body.Append(nil, sampleDraw()), byteOrderMark)) {
		return errors.New("the load body of a gRPC target must be JSON, in UTF-8")
	}
	if len(c.Protoset) == 0 {
		return nil
	}
	method, err := methodInProtoset(c.Protoset, e.Path)
	if err != nil {
		return err
	}
	return method.check(m.body)
}

func (c Config) validateHeader(e Endpoint, header targets.Header) error {
	name := strings.ToLower(header.Name)
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return errors.New("the name may hold only letters, digits and signs such as - and _")
	case !httpguts.ValidHeaderFieldValue(header.Value):
		return errors.New("the value holds a line break or another control character")
	case name == "content-length" || name == "transfer-encoding":
		return errors.New("it follows from the body, so leave it out")
	case name == "host" && (header.Value == "" || !httpguts.ValidHostHeader(header.Value)):
		return errors.New("the value is not host or host:port")
	case (c.Protocol == H2 || e.isGRPC()) && slices.Contains([]string{"connection", "keep-alive", "proxy-connection", "upgrade"}, name):
		return errors.New("HTTP/2 does not allow it, so leave it out")
	case e.isGRPC() && !isMetadata(name, header.Value):
		return errors.New("gRPC metadata has only letters, digits, -, _ and . in a name, and printable ASCII in a value")
	}
	return nil
}

func isMetadata(name, value string) bool {
	return !strings.ContainsAny(name, "!#$%&'*+^`|~") &&
		(strings.HasSuffix(name, "-bin") || !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }))
}

// validateFit rejects settings that no endpoint would use.
func (c Config) validateFit() error {
	hasHTTP, hasGRPC := c.has(Endpoint.isHTTP), c.has(Endpoint.isGRPC)
	switch {
	case !hasHTTP && c.Method != "":
		return errors.New("a load method needs an http or https target")
	case !hasHTTP && !hasGRPC && (len(c.Body) > 0 || len(c.Headers) > 0 || c.Protocol == H2):
		return errors.New("tcp load only opens connections, so it takes no header, body or protocol")
	case !hasGRPC && len(c.Protoset) > 0:
		return errors.New("a protoset needs a grpc or grpcs target")
	case c.Method != "" && !c.has(func(e Endpoint) bool { return e.isHTTP() && e.Method == "" && len(e.Requests) == 0 }):
		return errors.New("no route would get the load method, since each has its own")
	case len(c.Body) > 0 && !c.has(func(e Endpoint) bool { return len(e.Requests) == 0 && len(e.Body) == 0 && len(c.requestOf(e).Body) > 0 }):
		return errors.New("no route would get the load body, since each has its own, is a GET or HEAD, or comes from a file")
	}
	return nil
}

func (c Config) has(kind func(Endpoint) bool) bool { return slices.ContainsFunc(c.Endpoints, kind) }

func (c Config) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }
