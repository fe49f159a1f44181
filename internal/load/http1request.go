package load

import (
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probebench/probebench/internal/vary"
)

// An http1Request is a request as it is written. One in which nothing varies is serialised once.
type http1Request struct {
	fixedHead, fixedBody []byte
	// head ends before Content-Length, which a body that varies changes.
	head, body       vary.Text
	hasLength        bool
	headOnly, closes bool
}

type requestBuffers struct{ head, body []byte }

func newHTTP1Request(m *message, newConnection bool) http1Request {
	r := http1Request{
		body: m.body, headOnly: m.method == http.MethodHead, closes: newConnection,
		hasLength: m.hasBody || m.method == http.MethodPost || m.method == http.MethodPut || m.method == http.MethodPatch,
	}
	head := []vary.Text{vary.Literal(m.method + " "), m.path, vary.Literal(" HTTP/1.1\r\nHost: " + m.host)}
	saysClose := newConnection
	for _, header := range m.headers {
		head = append(head, vary.Literal("\r\n"+header.name+": "), header.value)
		if strings.EqualFold(header.name, "Connection") {
			saysClose, r.closes = false, r.closes || httpguts.HeaderValuesContainsToken([]string{header.value.Fill(sampleDraw())}, "close")
		}
	}
	if saysClose {
		head = append(head, vary.Literal("\r\nConnection: close"))
	}
	if r.head = vary.Join(head...); !m.varies() {
		r.fixedHead, r.fixedBody = r.bytes(new(requestBuffers), nil)
		r.head, r.body = vary.Text{}, vary.Text{}
	}
	return r
}

// bytes has a nil body where that is short, and so part of the head. They hold until the buffers are used again.
func (r *http1Request) bytes(b *requestBuffers, draw *vary.Draw) (head, body []byte) {
	if r.fixedHead != nil {
		return r.fixedHead, r.fixedBody
	}
	head, body = r.head.Append(b.head[:0], draw), r.body.Append(b.body[:0], draw)
	if r.hasLength {
		head = strconv.AppendInt(append(head, "\r\nContent-Length: "...), int64(len(body)), 10)
	}
	if head = append(head, headerEnd...); len(body) > shortBody {
		return head, body // An idle client must not hold on to so much.
	}
	head = append(head, body...)
	b.head, b.body = head, body
	return head, nil
}
