//go:build linux || darwin

package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

const (
	pollInterval   = 5 * time.Millisecond
	freezePatience = 10 * time.Second
)

// A process is a row of the system's process table.
type process struct{ pid, parent, group int }

// A family is the processes of one command: what descends from its watchdog,
// the root, and, where orphans go elsewhere, from its process group.
type family struct{ root, leader int }

// CanFreeze says why this platform cannot freeze an app, if it cannot.
func CanFreeze() error {
	if _, err := processes(); err != nil {
		return fmt.Errorf("cannot freeze an app without a list of processes: %w", err)
	}
	return nil
}

// members lists parents before their children.
func (f family) members() ([]int, error) {
	table, err := processes()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	children := map[int][]int{}
	for _, p := range table {
		if !inheritsOrphans && p.group == f.leader && p.parent == 1 {
			p.parent = f.root
		}
		children[p.parent] = append(children[p.parent], p.pid)
	}
	found := []int{f.root}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i]) // The table is not read at one instant, so it could hold a cycle.
	}
	return found[1:], nil
}

// signal goes to children first, so that no parent wakes to find one stopped.
func (f family) signal(signal syscall.Signal) error {
	members, err := f.members()
	for _, pid := range slices.Backward(members) {
		err = errors.Join(err, send(pid, signal))
	}
	return err
}

func send(pid int, signal syscall.Signal) error {
	if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("signal process %d: %w", pid, err)
	}
	return nil
}

func (f family) thaw() error { return f.signal(syscall.SIGCONT) }

func (f family) freeze(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, freezePatience, fmt.Errorf("it still runs after %v", freezePatience))
	defer cancel()
	defer func() {
		if err != nil {
			_ = f.thaw() // It meets the same obstacle, if any.
		}
	}()
	// A process can fork just before it stops, so the list must be seen to hold still.
	var frozen []int
	for {
		members, err := f.members()
		switch {
		case err != nil:
			return err
		case len(members) == 0:
			return errNotRunning
		case slices.Equal(members, frozen):
			return nil
		}
		for _, pid := range members {
			if err := send(pid, syscall.SIGSTOP); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		if frozen = nil; !slices.ContainsFunc(members, canRun) {
			frozen = members
		}
	}
}
