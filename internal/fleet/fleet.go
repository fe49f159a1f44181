// Package fleet makes load from many pods, steered by one prober.
//
// The prober calls each pod over TLS, and both ends prove that they hold the
// same key. A pod whose prober falls silent stops its load and exits.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// Fleet is the load of several pods, with the methods of a [load.Generator].
type Fleet struct {
	members []*member
	// orders are the latest.
	orders []order
}

// Join connects to every pod. They make no load until Configure and Set.
func Join(ctx context.Context, key []byte, pods []Pod) (*Fleet, error) {
	config, err := tlsConfig(key)
	if err != nil {
		return nil, err
	}
	f := &Fleet{members: make([]*member, len(pods))}
	errs := make([]error, len(pods))
	f.each(func(i int, _ *member) { f.members[i], errs[i] = join(ctx, pods[i], config) })
	if i := slices.IndexFunc(errs, failed); i >= 0 {
		f.members = slices.DeleteFunc(f.members, func(m *member) bool { return m == nil })
		f.Close()
		return nil, errs[i]
	}
	return f, nil
}

// Configure tells every pod what to send.
func (f *Fleet) Configure(config load.Config) error {
	errs := make([]error, len(f.members))
	f.each(func(i int, m *member) {
		own := config
		own.Part = load.Part{Index: i, Count: len(f.members)}
		if config.Seed != nil {
			// With one seed, the pods would all send at the same moments.
			own.Seed = new(*config.Seed + int64(i))
		}
		errs[i] = m.client.Call(service+".Configure", own, new(nothing))
	})
	i := slices.IndexFunc(errs, failed)
	if i < 0 {
		return nil
	}
	if _, refused := errors.AsType[rpc.ServerError](errs[i]); refused {
		return errs[i]
	}
	return fmt.Errorf("load pod %s was lost", f.members[i].name)
}

// Set shares the shape out, and returns once every pod has its part.
func (f *Fleet) Set(shape load.Shape) {
	orders := share(shape, len(f.members))
	for i, last := range f.orders {
		// A pod whose rate stays has its turn already.
		if last.Shape.Rate == orders[i].Shape.Rate {
			orders[i].After = 0
		}
	}
	f.orders = orders
	f.each(func(i int, m *member) { m.set(orders[i]) })
}

// share splits a shape. In an open loop the pods take turns, so that together
// they send as evenly as one would.
func share(shape load.Shape, pods int) []order {
	orders := make([]order, pods)
	// Each pod takes its part of a rate, and to it a concurrency of 0 would mean no cap.
	if shape.Rate > 0 && shape.Concurrency > 0 {
		shape.Concurrency = max(shape.Concurrency, pods)
	}
	for i := range pods {
		orders[i].Shape = load.Shape{Rate: shape.Rate / float64(pods), Concurrency: (shape.Concurrency + pods - 1 - i) / pods}
		if shape.Rate > 0 {
			orders[i].After = time.Duration(float64(i) / shape.Rate * float64(time.Second))
		}
	}
	return orders
}

// Counts adds up what the pods last said.
func (f *Fleet) Counts() load.Counts {
	var sum load.Counts
	for _, m := range f.members {
		counts := m.latest()
		sum.Due += counts.Due
		sum.Answered += counts.Answered
		sum.Unaccepted += counts.Unaccepted
		sum.Expired += counts.Expired
		sum.Failed += counts.Failed
	}
	return sum
}

// Drain stops the load and waits for the requests in flight. Those left when
// ctx ends are abandoned.
func (f *Fleet) Drain(ctx context.Context) {
	f.each(func(_ int, m *member) { m.drain(ctx) })
}

// Take merges the pods' figures since the last Take. An error names the pods
// that were lost; the figures are then those of the rest.
func (f *Fleet) Take() (report.Load, error) {
	figures := make([]report.Load, len(f.members))
	errs := make([]error, len(f.members))
	f.each(func(i int, m *member) { errs[i] = m.client.Call(service+".Take", nothing{}, &figures[i]) })

	var taken []report.Load
	var lost []string
	for i, m := range f.members {
		if errs[i] != nil {
			lost = append(lost, m.name)
		} else {
			taken = append(taken, figures[i])
		}
	}
	merged, err := load.MergePods(taken...)
	if len(lost) > 0 {
		return merged, fmt.Errorf("%d of %d load pods were lost: %s", len(lost), len(f.members), strings.Join(lost, ", "))
	}
	return merged, err
}

// Close hangs up, on which the pods exit.
func (f *Fleet) Close() {
	f.each(func(_ int, m *member) { m.close() })
}

// each acts on all members at once, and waits.
func (f *Fleet) each(act func(i int, m *member)) {
	var all sync.WaitGroup
	for i, m := range f.members {
		all.Go(func() { act(i, m) })
	}
	all.Wait()
}

func failed(err error) bool { return err != nil }
