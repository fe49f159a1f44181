//go:build truth

package truth

import (
	"math"
	"math/rand/v2"
)

// app is the parameters of a generated app. Times are in seconds.
type app struct {
	seed   uint64
	family string

	readiness bool
	probe     settings
	// rate is the load's requests a second.
	rate float64

	// workers serve the load from one queue, in which the probe waits too. With none, nothing queues.
	workers int
	// work is a request's mean time, and spread how that varies.
	work   float64
	spread distribution

	// The check takes a lognormal time, with this median and sigma.
	check, sigma float64
	// Each answer is an error with one chance, and takes slowFor longer with another.
	errorChance, slowChance, slowFor float64

	// The whole app stands still for stall, every stallEvery or at random with that mean.
	stall, stallEvery float64
	randomStalls      bool

	// The check takes refresh longer once its result is older than ttl, or it has not been asked for idleAfter.
	refresh, ttl, idleAfter float64
	// It also takes perRequest longer for each request of the load since the last check.
	perRequest float64

	// The check gets slower by drift each second.
	drift float64

	// A started app listens after boot, and its first coldRequests take coldFor longer.
	started       bool
	boot, coldFor float64
	coldRequests  int
}

type settings struct{ delay, timeout, period, threshold int }

type distribution int

const (
	constant distribution = iota
	exponential
	lognormal
)

// dice draws an app's parameters.
type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// scale draws evenly on a logarithmic scale.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) oneOf(values ...int) int { return values[d.IntN(len(values))] }

func (d dice) flip() bool { return d.IntN(2) == 0 }

// rareStalls is the family whose faults can all fall outside a run that must end within a minute.
const rareStalls = "rare stalls"

type family struct {
	name string
	give func(*app, dice)
}

var families = []family{
	{"healthy", func(a *app, d dice) { a.queue(d, d.between(0.05, 0.4), d.scale(0.005, 0.1)) }},
	{"busy", func(a *app, d dice) { a.queue(d, d.between(0.3, 1.1), d.scale(0.02, 0.8)) }},
	{"stalls", func(a *app, d dice) { a.stalls(d, d.scale(8, 60)) }},
	{"caches", (*app).cache},
	{"cold starts", (*app).coldStart},
	{"drift", func(a *app, d dice) { a.drift = d.scale(0.0001, 0.1) }},
	{"random errors", (*app).errors},
	{"heavy tails", (*app).tail},
	{"two faults", func(a *app, d dice) {
		a.queue(d, d.between(0.3, 0.9), d.scale(0.02, 0.4))
		[]func(dice){a.cache, a.errors, a.tail, func(d dice) { a.stalls(d, d.scale(8, 60)) }}[d.IntN(4)](d)
	}},
	{rareStalls, func(a *app, d dice) { a.stalls(d, d.scale(60, 300)) }},
}

func generate(seed uint64) app {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	a := app{
		seed: seed, readiness: d.IntN(4) == 0, rate: d.scale(5, 50), work: 0.005, check: d.scale(0.001, 0.1), sigma: d.between(0, 0.4),
		probe: settings{timeout: d.oneOf(1, 1, 1, 2, 3, 5), period: d.oneOf(2, 5, 10, 10, 10, 15, 30), threshold: d.oneOf(1, 2, 3, 3, 3, 5)},
	}
	f := families[seed%uint64(len(families))]
	a.family = f.name
	f.give(&a, d)
	return a
}

// queue sets the rate that keeps the workers busy for a share of the time.
func (a *app) queue(d dice, busy, work float64) {
	a.workers, a.work, a.spread = d.oneOf(1, 2, 2, 4, 8), work, distribution(d.IntN(3))
	a.rate = busy * float64(a.workers) / work
}

func (a *app) stalls(d dice, every float64) {
	a.stallEvery, a.stall, a.randomStalls = every, d.scale(0.2, every/3), d.flip()
}

func (a *app) cache(d dice) {
	a.refresh = d.scale(0.2, 6)
	switch d.IntN(5) {
	case 0, 1:
		a.ttl = d.scale(2, 60)
	case 2, 3:
		a.idleAfter = d.scale(2, 60)
	default:
		a.perRequest = a.refresh / a.rate / float64(a.probe.period)
	}
}

func (a *app) coldStart(d dice) {
	a.started, a.readiness, a.boot, a.probe.delay = true, false, d.scale(0.5, 60), d.oneOf(0, 0, 5, 15, 30)
	if d.flip() {
		a.coldRequests, a.coldFor = 1+d.IntN(6), d.scale(0.3, 5)
	}
}

func (a *app) errors(d dice) {
	if d.flip() {
		a.errorChance = d.scale(0.0001, 0.7)
	} else {
		a.slowChance, a.slowFor = d.scale(0.0001, 0.7), d.scale(0.5, 8)
	}
}

func (a *app) tail(d dice) { a.check, a.sigma = d.scale(0.005, 0.5), d.between(0.5, 2) }
