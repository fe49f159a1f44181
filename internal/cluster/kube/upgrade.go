package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	gorilla "github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/websocket"
)

// PortForward opens a connection to a pod's container runtime that speaks the
// port-forward protocol over SPDY. Like kubectl it tries a WebSocket first.
func (c *Client) PortForward(ctx context.Context, pod string) (net.Conn, error) {
	const protocol = portforward.PortForwardProtocolV1Name
	target := c.rest.Post().AbsPath(Pods.path(c.Namespace), pod, "portforward").URL()
	socket, socketErr := c.webSocket(ctx, target, "SPDY/3.1+"+protocol)
	if socketErr == nil {
		return portforward.NewTunnelingConnection("probebench", socket), nil
	}
	conn, err := c.spdy(ctx, target, protocol)
	return conn, c.explainUpgrade(err, socketErr, PodForward)
}

// explainUpgrade words the failure of both kinds of upgrade. A WebSocket's is a GET, which
// takes a permission of its own, and behind some proxies it is the only kind that gets through.
func (c *Client) explainUpgrade(spdyErr, socketErr error, resource Resource) error {
	err := c.explain(spdyErr, "create", resource.Name)
	if err != nil && !IsDenied(err) && strings.Contains(socketErr.Error(), " cannot get resource ") {
		return errors.Join(err, &PermissionError{Verb: "get", Resource: resource.Name, Namespace: c.Namespace})
	}
	return err
}

func (c *Client) webSocket(ctx context.Context, target *url.URL, protocols ...string) (*gorilla.Conn, error) {
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	return websocket.Negotiate(transport, holder, request, protocols...)
}

// spdy returns the bare connection after an upgrade. client-go's own upgrader
// wraps it in a session that can neither ping nor open streams without waiting.
func (c *Client) spdy(ctx context.Context, target *url.URL, protocol string) (net.Conn, error) {
	config := rest.CopyConfig(c.config)
	config.NextProtos = []string{"http/1.1"}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}, "X-Stream-Protocol-Version": {protocol}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if body, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return upgraded{stream: body}, nil
	}
	defer response.Body.Close()
	var status metav1.Status
	if json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&status) == nil && status.Message != "" {
		return nil, &apierrors.StatusError{ErrStatus: status}
	}
	return nil, fmt.Errorf("the connection was not upgraded: %s", response.Status)
}

// upgraded is a net.Conn as far as a SPDY session uses one.
type upgraded struct {
	net.Conn
	stream io.ReadWriteCloser
}

func (u upgraded) Read(p []byte) (int, error)  { return u.stream.Read(p) }
func (u upgraded) Write(p []byte) (int, error) { return u.stream.Write(p) }
func (u upgraded) Close() error                { return u.stream.Close() }
