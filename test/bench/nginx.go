//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// nginxConfig has a single process, which keeps connections for good.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 16000; }
http {
	access_log off;
	keepalive_requests 1000000000;
	keepalive_timeout 1h;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server {
		listen %s backlog=4096;
		location / { return 200 "ok\n"; }
		location = /status { stub_status; }
	}
}
`

type nginx struct {
	address, dir string
	cmd          *exec.Cmd
	// looks counts the requests for the status, which are no part of any load.
	looks int64
}

func startNginx(ctx context.Context) (*nginx, error) {
	if err := raiseFileLimit(); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	n := &nginx{address: free.Addr().String()}
	if n.dir, err = os.MkdirTemp("", "nginx"); err != nil {
		return nil, err
	}
	config := filepath.Join(n.dir, "nginx.conf")
	// nginx gives way at once to the app on its core, or its work would show in the probes' latency.
	n.cmd = exec.Command("chrt", "--idle", "0", "nginx", "-p", n.dir, "-c", config, "-e", "stderr")
	n.cmd.Stderr, n.cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err = os.WriteFile(config, fmt.Appendf(nil, nginxConfig, n.address), 0o600); err == nil {
		err = n.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(n.dir))
	}
	if err := await(ctx, "nginx answers", func() (bool, error) { _, err := n.requests(); return err == nil, nil }); err != nil {
		n.stop()
		return nil, err
	}
	return n, nil
}

// raiseFileLimit is for nginx: Go raises its own limit, but not that of its children.
func raiseFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func (n *nginx) stop() {
	// Wait can only report the signal.
	_ = n.cmd.Process.Kill()
	_ = n.cmd.Wait()
	os.RemoveAll(n.dir)
}

func (n *nginx) url() string { return "http://" + n.address + "/" }

type nginxStatus struct{ open, accepted, requests int64 }

var statusClient = http.Client{Timeout: 10 * time.Second}

func (n *nginx) status() (nginxStatus, error) {
	response, err := statusClient.Get(n.url() + "status")
	if err != nil {
		return nginxStatus{}, err
	}
	defer response.Body.Close()
	// Only a body that was read to its end leaves the connection open.
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nginxStatus{}, err
	}
	var (
		s       nginxStatus
		handled int64
	)
	_, err = fmt.Sscanf(string(body), "Active connections: %d\nserver accepts handled requests\n %d %d %d", &s.open, &s.accepted, &handled, &s.requests)
	n.looks++
	s.open, s.requests = s.open-1, s.requests-n.looks
	return s, err
}

func (n *nginx) requests() (int64, error) {
	s, err := n.status()
	return s.requests, err
}
