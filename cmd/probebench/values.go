package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/targets"
)

// The stated limits of a run.
const (
	longestRun     = 24 * time.Hour
	shortestStage  = time.Second
	mostStages     = 100
	mostStarts     = 100
	mostSampleRate = 1000
	mostRunProbes  = 100
	leastRate      = 0.001
)

// share is a flag's value from 0 to 1, written as "1%" or "0.01".
type share float64

func (s *share) Set(text string) error {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		value /= 100
	}
	if err != nil || !(value >= 0 && value < 1) {
		return errors.New("want a percentage under 100, such as 1%, or a fraction such as 0.01")
	}
	*s = share(value)
	return nil
}

func (s *share) String() string { return strconv.FormatFloat(float64(*s)*100, 'g', 10, 64) + "%" }

func (*share) Type() string { return "percent" }

// parseHeaders reads "Name: value". Its errors leave the value out, since it may be a secret.
func parseHeaders(flag string, lines []string) ([]targets.Header, error) {
	var headers []targets.Header
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || strings.ContainsAny(name, " =") {
			return nil, fmt.Errorf("%s number %d is not of the form \"Name: value\"", flag, i+1)
		}
		header := targets.Header{Name: name, Value: strings.TrimSpace(value)}
		if err := header.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		headers = append(headers, header)
	}
	return headers, nil
}

// parseStages reads "30s:100,1m:500": lengths and rates.
func parseStages(text string, concurrency int) ([]bench.Step, error) {
	var steps []bench.Step
	for stage := range strings.SplitSeq(text, ",") {
		lengthText, rateText, _ := strings.Cut(strings.TrimSpace(stage), ":")
		length, lengthErr := time.ParseDuration(lengthText)
		rate, rateErr := strconv.ParseFloat(rateText, 64)
		if lengthErr != nil || rateErr != nil {
			return nil, fmt.Errorf("--stages: %q is not LENGTH:RATE, as in 30s:100,1m:500", stage)
		}
		if err := errors.Join(checkLength("--stages: a length", length, shortestStage), checkRate("--stages: a rate", rate)); err != nil {
			return nil, err
		}
		if steps = append(steps, bench.Step{Length: length, Shape: load.Shape{Rate: rate, Concurrency: concurrency}}); len(steps) > mostStages {
			return nil, fmt.Errorf("--stages: the limit is %d stages", mostStages)
		}
	}
	return steps, nil
}

func checkLength(what string, length, shortest time.Duration) error {
	if length < shortest || length > longestRun {
		return fmt.Errorf("%s must be from %s to 24h, not %s", what, shortest, length)
	}
	return nil
}

func checkRate(what string, rate float64) error {
	if !(rate >= leastRate && rate <= load.MaxRate) {
		return fmt.Errorf("%s must be from %g to %d requests a second, not %g", what, leastRate, load.MaxRate, rate)
	}
	return nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

// parseAddress reads HOST[:PORT]. The port is 0 where there is none.
func parseAddress(text string) (host string, port int, err error) {
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")); err == nil {
		return ip.String(), 0, nil
	}
	if text == "" || strings.ContainsAny(text, "/ @?#") {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	if !strings.Contains(text, ":") {
		if _, err := parsePort(text); err == nil {
			return "", 0, fmt.Errorf("%q is only a port; write 127.0.0.1:%s", text, text)
		}
		return text, 0, nil
	}
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	port, err = parsePort(portText)
	return cmp.Or(host, defaultAddress), port, err
}

// parsePortMap reads pairs such as "8080=18080".
func parsePortMap(pairs []string) (map[int]int, error) {
	ports := map[int]int{}
	for _, pair := range pairs {
		podText, localText, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%q is not POD_PORT=LOCAL_PORT, as in 8080=18080", pair)
		}
		pod, podErr := parsePort(podText)
		local, localErr := parsePort(localText)
		if err := cmp.Or(podErr, localErr); err != nil {
			return nil, err
		}
		if earlier, twice := ports[pod]; twice && earlier != local {
			return nil, fmt.Errorf("port %d is mapped twice", pod)
		}
		ports[pod] = local
	}
	return ports, nil
}
