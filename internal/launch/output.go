package launch

import (
	"strings"
	"sync"
)

const (
	// headBytes is as much of an exec probe's output as the kubelet reads.
	headBytes   = 10 << 10
	outputBytes = 256 << 10
	tailBytes   = 8 << 10
	tailLines   = 20
)

// A head keeps the start of what is written to it.
type head struct {
	kept  []byte
	limit int
}

func (h *head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), h.limit-len(h.kept))]...)
	return len(p), nil
}

// A tail keeps the end of what is written to it, and can be read meanwhile.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if surplus := len(t.kept) - tailBytes; surplus > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[surplus:])]
	}
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = nil
}

func (t *tail) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimRight(string(t.kept), "\r\n"), "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(len(lines)-tailLines, 0):], "\n"), "\uFFFD")
}
