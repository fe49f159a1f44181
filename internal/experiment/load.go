package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

// DefaultRate is the requests a second of a load that names no rate and no clients.
const DefaultRate = 10

// The values of --arrivals.
const (
	RandomArrivals = "random"
	EvenArrivals   = "even"
)

const needsLoad = " needs --load with a route that does real work, such as --load /orders"

// Load is the background load.
type Load struct {
	// Endpoints are the values of --load.
	Endpoints, Headers        []string
	Rate                      *float64
	Concurrency               *int
	Stages                    *string
	FindLimit, NewConnections bool
	Method                    string
	Arrivals                  *string
	Seed                      *int64
	Protocol                  *string
	Timeout                   *time.Duration
	// Messages has what the endpoints have of their own, by index.
	Messages map[int]Message `json:",omitempty"`
	Requests *requests.File  `json:",omitempty"`
	Lines    vary.Lines      `json:",omitempty"`
	To       string          `json:",omitempty"`
	// Command and HeaderCommand are shell commands, which run in Folder.
	Command, HeaderCommand, Folder string `json:"-"`
	// A Job gets these as files of their own, since JSON would make them a third larger.
	Body, Protoset []byte `json:"-"`
}

// sendingFlag is a flag that was given, of those that are about the requests which probebench sends itself.
func (l Load) sendingFlag(gate Gate) string {
	return flags{
		"--rate": l.Rate != nil, "--concurrency": l.Concurrency != nil, "--stages": l.Stages != nil, "--find-limit": l.FindLimit,
		"--load-method": l.Method != "", "--load-header": len(l.Headers) > 0, "--load-body": len(l.Body) > 0, "--load-timeout": l.Timeout != nil,
		"--load-protocol": l.Protocol != nil, "--load-new-connections": l.NewConnections, "--protoset": len(l.Protoset) > 0,
		"--arrivals": l.Arrivals != nil, "--seed": l.Seed != nil, "--max-load-errors": gate.MaxLoadErrors != nil, "--load-header-command": l.HeaderCommand != "",
	}.first()
}

func (s Spec) validateLoad() error {
	l := s.Load
	if err := s.validateCommands(); err != nil {
		return err
	}
	needless := cmp.Or(l.sendingFlag(s.Gate), lo.Ternary(s.Timing.Warmup > 0, "--warmup", ""))
	clashing := flags{"--rate": l.Rate != nil, "--duration": s.Timing.Duration != nil, "--find-limit": l.FindLimit}.first()
	switch {
	case !l.isOn() && needless != "":
		return errors.New(needless + needsLoad + "; loading the health route alone hides most faults")
	case l.Stages != nil && clashing != "":
		return fmt.Errorf("--stages gives the rates and lengths, so it cannot go with %s", clashing)
	case l.Arrivals != nil && *l.Arrivals != RandomArrivals && *l.Arrivals != EvenArrivals:
		return fmt.Errorf("--arrivals must be random or even, not %q", *l.Arrivals)
	case l.Timeout != nil && *l.Timeout <= 0:
		return fmt.Errorf("--load-timeout must be above 0, not %s", *l.Timeout)
	}
	_, err := l.config()
	return cmp.Or(checkRange("--concurrency", l.Concurrency, 1, load.MaxConcurrency), checkRange("--rate", l.Rate, leastRate, load.MaxRate), err)
}

func (l Load) isOpen() bool {
	return l.sends() && (l.Concurrency == nil || l.Rate != nil || l.Stages != nil || l.FindLimit)
}

func (l Load) arrivesAtRandom() bool { return l.isOpen() && lo.FromPtr(l.Arrivals) != EvenArrivals }

// settleArrivals gives a load its seed. Beside a baseline that had even
// arrivals, its own are even too, or the stages under load could not be compared.
func (s *Spec) settleArrivals(console Console) {
	l := &s.Load
	if b := s.Baseline; l.isOpen() && l.Arrivals == nil && l.Seed == nil && b != nil && b.Arrivals == nil && lo.FromPtr(b.Load).OfferedRate > 0 {
		console.Say("The baseline had even arrivals, so this run has too. Save a new baseline with --arrivals random to see queues that only those form.")
		l.Arrivals = new(EvenArrivals)
	}
	if l.sends() && l.Seed == nil {
		l.Seed = new(rand.Int64N(1e9))
	}
}

// measures are the measured stages. A length of 0 is the default one.
func (l Load) measures(length time.Duration) ([]bench.Measure, error) {
	shape := load.Shape{Concurrency: lo.FromPtr(l.Concurrency), Command: l.Command != ""}
	if l.Stages != nil {
		return parseStages(*l.Stages, shape.Concurrency)
	}
	if l.isOpen() {
		shape.Rate = lo.FromPtrOr(l.Rate, DefaultRate)
	}
	return []bench.Measure{{Length: length, Shape: shape}}, nil
}

// parseStages reads "30s:100,1m:500": lengths and rates.
func parseStages(text string, concurrency int) (measures []bench.Measure, err error) {
	for stage := range strings.SplitSeq(text, ",") {
		lengthText, rateText, _ := strings.Cut(strings.TrimSpace(stage), ":")
		length, lengthErr := time.ParseDuration(lengthText)
		rate, rateErr := strconv.ParseFloat(rateText, 64)
		if lengthErr != nil || rateErr != nil {
			return nil, fmt.Errorf("--stages: %q is not LENGTH:RATE, as in 30s:100,1m:500", stage)
		}
		if err := errors.Join(checkLength("--stages: a length", length, shortestStage), checkRange("--stages: a rate", &rate, leastRate, load.MaxRate)); err != nil {
			return nil, err
		}
		if measures = append(measures, bench.Measure{Length: length, Shape: load.Shape{Rate: rate, Concurrency: concurrency}}); len(measures) > mostStages {
			return nil, fmt.Errorf("--stages: the limit is %d stages", mostStages)
		}
	}
	return measures, nil
}

// config leaves the short forms of an endpoint, "/path" and ":8080/path", to be completed.
func (l Load) config() (config load.Config, err error) {
	config = load.Config{
		Method: l.Method, Timeout: lo.FromPtr(l.Timeout), Protocol: load.Protocol(lo.FromPtr(l.Protocol)),
		NewConnections: l.NewConnections, Body: l.Body, Protoset: l.Protoset,
		Seed: lo.Ternary(l.arrivesAtRandom(), l.Seed, nil), ValueSeed: lo.FromPtr(l.Seed), Lines: l.Lines,
	}
	for i, raw := range l.Endpoints {
		endpoint, err := load.ParseEndpoint(raw)
		if err != nil {
			return config, fmt.Errorf("--load: %w", err)
		}
		endpoint.Body = l.Messages[i].Body
		if endpoint.Headers, err = parseHeaders("--load "+endpoint.String()+": header", l.Messages[i].Headers); err != nil {
			return config, err
		}
		config.Endpoints = append(config.Endpoints, endpoint)
	}
	destination, err := l.destination()
	if err != nil {
		return config, err
	}
	if l.Requests != nil {
		destination.Requests = l.Requests.Requests
		config.Endpoints = append(config.Endpoints, destination)
	}
	config.Headers, err = parseHeaders("--load-header", l.Headers)
	return config, err
}

// configAt completes the endpoints from the probes and their site.
func (l Load) configAt(at site.Site, probes []targets.Probe) (load.Config, error) {
	config, err := l.config()
	for i := 0; err == nil && i < len(config.Endpoints); i++ {
		err = complete(lo.Ternary(i < len(l.Endpoints), "--load", "--load-to"), &config.Endpoints[i], probes, at)
	}
	return config, cmp.Or(err, config.Validate())
}

func complete(flag string, endpoint *load.Endpoint, probes []targets.Probe, at site.Site) error {
	if endpoint.Host != "" {
		return nil
	}
	schemes, path := map[int]string{}, lo.Ternary(flag == "--load", "/path", "")
	for _, p := range probes {
		if p.Request.Host != probes[0].Request.Host && p.Kind == targets.KindURL {
			return fmt.Errorf("%s: the probes are on several hosts, so %s needs to be a whole URL", flag, endpoint)
		}
		// A TCP probe does not say what its port speaks.
		scheme := map[targets.Handler]string{targets.HTTPGet: "http", targets.GRPC: "grpc"}[p.Request.Handler] + lo.Ternary(p.Request.TLS, "s", "")
		schemes[p.Request.Port] = cmp.Or(scheme, schemes[p.Request.Port])
	}
	switch ports := lo.Compact(slices.Sorted(maps.Keys(schemes))); {
	case endpoint.Port != 0:
	case len(ports) == 0:
		return fmt.Errorf("%s: no probe has a port to send the load to; name one, as in :8080%s", flag, path)
	case len(ports) > 1:
		return fmt.Errorf("%s: the probes use several ports; name one, as in :%d%s or :%d%[3]s", flag, ports[0], path, ports[1])
	default:
		endpoint.Port = ports[0]
	}
	endpoint.Scheme = cmp.Or(schemes[endpoint.Port], "http")
	endpoint.Host, endpoint.Port = at.LoadAddress(endpoint.Port)
	return nil
}
