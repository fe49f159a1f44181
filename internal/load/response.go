package load

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"

	"github.com/valyala/fasthttp"
)

// A connection's buffer grows once, for a server whose headers need it.
const (
	usualHeaderSize = 2 << 10
	maxHeaderSize   = 64 << 10
)

// What fasthttp gives as the length of a body that declares none.
const (
	chunked    = -1
	untilClose = -2
)

var (
	errBadChunk = errors.New("malformed chunk")
	headerEnd   = []byte("\r\n\r\n")
)

// scratch has the buffers that long bodies are read into and forgotten.
var scratch = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// A responseReader reads HTTP/1 responses and keeps nothing of them but the status.
type responseReader struct {
	in     *bufio.Reader
	source source
	header fasthttp.ResponseHeader
	// parsed is the text of header, if that came in one piece.
	parsed []byte
	// headOnly says that the requests are HEAD requests.
	headOnly bool
}

// A source remembers why its connection failed, which fasthttp's errors do not tell.
type source struct {
	conn io.Reader
	err  error
	// full says that the last read filled its buffer.
	full     bool
	throttle *throttle
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.full {
		// A fast stream never waits for the network, and would keep the core.
		s.throttle.pass()
	}
	n, s.err = s.conn.Read(p)
	s.full = n == len(p)
	return n, s.err
}

func (r *responseReader) reset(conn io.Reader) {
	r.source = source{conn: conn, throttle: r.source.throttle}
	r.in.Reset(&r.source)
	r.header.DisableNormalizing()
}

// read reads one response to its end, and says whether another can follow it.
func (r *responseReader) read() (s status, reusable bool, err error) {
	code := http.StatusContinue
	for code/100 == 1 && code != http.StatusSwitchingProtocols {
		if err := r.readHeader(); err != nil {
			return 0, false, cmp.Or(r.source.err, err)
		}
		code = r.header.StatusCode()
	}
	switch length := r.header.ContentLength(); {
	case code == http.StatusSwitchingProtocols:
		return status(code), false, nil
	case r.headOnly || code == http.StatusNoContent || code == http.StatusNotModified:
	case length == chunked:
		err = r.skipChunks()
	case length == untilClose:
		if err = r.skip(math.MaxInt64); errors.Is(err, io.EOF) {
			return status(code), false, nil
		}
	default:
		err = r.skip(int64(length))
	}
	return status(code), err == nil && r.in.Buffered() == 0 && !r.header.ConnectionClose(), err
}

// readHeader skips the parsing of a header that repeats the last one, as those
// of a busy server do until the second in their Date changes.
func (r *responseReader) readHeader() error {
	arrived, err := r.awaitHeader()
	if err != nil {
		return err
	}
	if len(r.parsed) > 0 && bytes.HasPrefix(arrived, r.parsed) {
		_, err := r.in.Discard(len(r.parsed))
		return err
	}
	r.parsed = r.parsed[:0]
	end := bytes.Index(arrived, headerEnd)
	whole := end >= 0 && arrived[0] == 'H'
	// fasthttp would wait for ever for the end of a header whose lines end in a bare LF.
	if end < 0 && hasBlankLine(arrived) {
		return r.parseAsKubelet()
	}
	// net/http would take a header of any size, so it gets only one that has arrived.
	if err = r.parseHeader(); err != nil && hasBlankLine(arrived) && r.source.err == nil {
		return r.parseAsKubelet()
	}
	if consumed := end + len(headerEnd); err == nil && whole && r.in.Buffered() == len(arrived)-consumed {
		r.parsed = append(r.parsed, arrived[:consumed]...)
	}
	return err
}

// awaitHeader returns what has arrived, once that holds a whole header, fills the usual buffer, or is no HTTP.
func (r *responseReader) awaitHeader() (arrived []byte, err error) {
	for !hasBlankLine(arrived) && len(arrived) < usualHeaderSize && (len(arrived) == 0 || arrived[0] == 'H') {
		if _, err := r.in.Peek(len(arrived) + 1); err != nil {
			return nil, err
		}
		arrived, _ = r.in.Peek(min(r.in.Buffered(), usualHeaderSize))
	}
	return arrived, nil
}

func hasBlankLine(text []byte) bool {
	return bytes.Contains(text, []byte("\n\r\n")) || bytes.Contains(text, []byte("\n\n"))
}

func (r *responseReader) parseHeader() error {
	err := r.header.Read(r.in)
	if err != nil && r.in.Buffered() == usualHeaderSize && r.in.Size() == usualHeaderSize {
		// fasthttp consumes nothing of a header that does not fit.
		start, _ := r.in.Peek(usualHeaderSize)
		r.in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(start), &r.source), maxHeaderSize)
		return r.header.Read(r.in)
	}
	return err
}

// parseAsKubelet reads a header that fasthttp refuses with net/http, so that the load takes any reply that a probe does.
func (r *responseReader) parseAsKubelet() error {
	response, err := http.ReadResponse(r.in, nil) //nolint:bodyclose // Closing would read the body, which read skips itself.
	if err != nil {
		return err
	}
	r.header.Reset()
	r.header.SetStatusCode(response.StatusCode)
	switch {
	case len(response.TransferEncoding) > 0:
		r.header.SetContentLength(chunked)
	case response.ContentLength < 0:
		r.header.SetContentLength(untilClose)
	default:
		r.header.SetContentLength(int(response.ContentLength))
	}
	if response.Close {
		r.header.SetConnectionClose()
	}
	return nil
}

func (r *responseReader) skip(n int64) error {
	if n <= int64(r.in.Buffered()+r.in.Size()) {
		_, err := r.in.Discard(int(n))
		return err
	}
	for n > 0 {
		// Wait without a buffer, so that slow bodies on many connections take no memory.
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		buffered := r.in.Buffered()
		skipped, _ := r.in.Discard(int(min(n, int64(buffered))))
		if n -= int64(skipped); n > 0 && buffered == r.in.Size() {
			buffer := scratch.Get().(*[64 << 10]byte)
			read, err := r.in.Read(buffer[:min(n, int64(len(buffer)))])
			scratch.Put(buffer)
			if n -= int64(read); n > 0 && err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *responseReader) skipChunks() error {
	for {
		line, err := r.line()
		if err != nil {
			return err
		}
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
		if err != nil {
			return errBadChunk
		}
		if size == 0 {
			return r.skipTrailers()
		}
		if err := r.skip(int64(size)); err != nil {
			return err
		}
		if line, err := r.line(); err != nil || len(line) > 0 {
			return cmp.Or(err, errBadChunk)
		}
	}
}

func (r *responseReader) skipTrailers() error {
	for {
		if line, err := r.line(); err != nil || len(line) == 0 {
			return err
		}
	}
}

func (r *responseReader) line() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	return bytes.TrimRight(line, "\r\n"), err
}
