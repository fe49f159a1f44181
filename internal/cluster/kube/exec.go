package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	gorilla "github.com/gorilla/websocket"
	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
)

// maxOutput is the most that is kept of each of a command's outputs.
const maxOutput = 8 << 20

// Process is a command that runs in a container.
//
// client-go's executor does not do for a probe: it takes a dropped connection
// for exit status 0, and does not say when the command was reached.
type Process struct {
	// Started is when the way to the container was open.
	Started time.Time

	conn                   io.Closer
	done                   chan struct{}
	ended                  time.Time
	stdout, stderr, status output
}

// Exit is how a [Process] ended.
type Exit struct {
	At             time.Time
	Status         int
	Stdout, Stderr string
	// RuntimeError is the container runtime's message where it did not run the command.
	RuntimeError string
}

// Exec starts a command without a shell. The caller must close the process.
func (c *Client) Exec(ctx context.Context, pod, container string, command []string) (*Process, error) {
	request := c.rest.Post().AbsPath(Pods.path(c.Namespace), pod, "exec").
		Param("container", container).Param("stdout", "true").Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	// SPDY comes first because the container runtime itself answers its
	// upgrade. The API server answers a WebSocket's before it calls the node.
	conn, err := c.spdy(ctx, request.URL(), remotecommand.StreamProtocolV4Name)
	if err == nil {
		return overSPDY(conn)
	}
	socket, socketErr := c.webSocket(ctx, request.URL(), remotecommand.StreamProtocolV5Name, remotecommand.StreamProtocolV4Name)
	if socketErr != nil {
		return nil, c.explainUpgrade(err, socketErr, PodExec)
	}
	return overWebSocket(socket), nil
}

func overSPDY(conn net.Conn) (*Process, error) {
	p := &Process{Started: time.Now(), conn: conn, done: make(chan struct{})}
	session, err := spdystream.NewConnection(conn, false)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go session.Serve(spdystream.NoOpStreamHandler)
	var copies sync.WaitGroup
	for kind, into := range map[string]*output{
		corev1.StreamTypeError: &p.status, corev1.StreamTypeStdout: &p.stdout, corev1.StreamTypeStderr: &p.stderr,
	} {
		stream, err := session.CreateStream(http.Header{corev1.StreamType: {kind}}, nil, false)
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		// A stream ends in EOF however it ends; the status says whether all went well.
		copies.Go(func() { _, _ = io.Copy(into, stream) })
	}
	go func() {
		copies.Wait()
		p.end()
	}()
	return p, nil
}

func overWebSocket(socket *gorilla.Conn) *Process {
	p := &Process{Started: time.Now(), conn: socket, done: make(chan struct{})}
	channels := map[byte]*output{
		remotecommand.StreamStdOut: &p.stdout, remotecommand.StreamStdErr: &p.stderr, remotecommand.StreamErr: &p.status,
	}
	go func() {
		defer p.end()
		for {
			_, message, err := socket.ReadMessage()
			if err != nil {
				return
			}
			if len(message) > 0 && channels[message[0]] != nil {
				_, _ = channels[message[0]].Write(message[1:])
			}
		}
	}()
	return p
}

func (p *Process) end() {
	p.ended = time.Now()
	close(p.done)
}

// Done is closed when the command has ended or the connection is lost.
func (p *Process) Done() <-chan struct{} { return p.done }

// Close drops the connection. Container runtimes let the command run on.
func (p *Process) Close() error { return p.conn.Close() }

// Wait returns how the command ended. An error says nothing about the command.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
		return Exit{}, ctx.Err()
	}
	var status metav1.Status
	if json.Unmarshal(p.status, &status) != nil {
		return Exit{}, errors.New("the connection to the container closed before the command's exit status came")
	}
	exit := Exit{At: p.ended, Stdout: string(p.stdout), Stderr: string(p.stderr)}
	if status.Status == metav1.StatusSuccess {
		return exit, nil
	}
	if status.Reason != remotecommand.NonZeroExitCodeReason || status.Details == nil || len(status.Details.Causes) == 0 {
		exit.RuntimeError = status.Message
		return exit, nil
	}
	var err error
	if exit.Status, err = strconv.Atoi(status.Details.Causes[0].Message); err != nil {
		return Exit{}, fmt.Errorf("read the command's exit status: %w", err)
	}
	return exit, nil
}

// output keeps the first maxOutput bytes that it is given.
type output []byte

func (o *output) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), maxOutput-len(*o))]...)
	return len(p), nil
}
