package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/script"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// Message is the headers and body that a config file gives one route.
type Message struct {
	Headers []string
	Body    []byte
}

// Texts are all that may hold a value that varies, by the flag that gave them.
func (l Load) Texts() map[string][]string {
	texts := map[string][]string{"load": slices.Clone(l.Endpoints), "load-header": l.Headers, "load-body": {string(l.Body)}}
	for _, m := range l.Messages {
		texts["load"] = append(append(texts["load"], m.Headers...), string(m.Body))
	}
	for _, r := range lo.FromPtr(l.Requests).Requests {
		all := []string{r.Path, string(r.Body)}
		for _, header := range r.Headers {
			all = append(all, header.Value)
		}
		texts["requests"] = append(texts["requests"], lo.Filter(all, func(text string, _ int) bool { return strings.Contains(text, "{{") })...)
	}
	return texts
}

// sends says that probebench itself sends requests, and isOn that there is any load.
func (l Load) sends() bool { return len(l.Endpoints) > 0 || l.Requests != nil }
func (l Load) isOn() bool  { return l.sends() || l.Command != "" }

func (s Spec) validateCommands() error {
	l := s.Load
	command := flags{"--load-command": l.Command != "", "--load-header-command": l.HeaderCommand != ""}.first()
	needsCounts := flags{
		"--load": len(l.Endpoints) > 0, "--requests": l.Requests != nil, "--load-pods": s.Site.LoadPods != nil,
		"--rollout": s.Rollout.Rehearse, "--lose-replica": s.Replicas.Lose, l.sendingFlag(s.Gate): true,
	}
	delete(needsCounts, "")
	switch {
	case command != "" && s.Site.InCluster:
		return errors.New(command + " runs on this machine, and a Job's image has neither a shell nor your programs; leave out --in-cluster, and it reaches the pod through a tunnel")
	case l.Command != "" && needsCounts.first() != "":
		return fmt.Errorf("--load-command makes all of the load, which probebench neither shapes nor counts, so it cannot go with %s", needsCounts.first())
	case l.To != "" && command == "" && l.Requests == nil:
		return errors.New("--load-to is for --requests, --load-command and --load-header-command; --load names its own port")
	}
	return nil
}

// destination is where a file's requests go, and what a command is pointed at. Its short forms are still to be completed.
func (l Load) destination() (load.Endpoint, error) {
	endpoint, err := load.ParseEndpoint(cmp.Or(l.To, "/"))
	if err == nil && (endpoint.Method != "" || endpoint.Path != "/" && endpoint.Path != "") {
		err = errors.New("it takes a port or a URL without a path, as in :8080, 9=:8080 or http://host:8080")
	}
	if err != nil {
		return endpoint, fmt.Errorf("--load-to: %w", err)
	}
	return endpoint, nil
}

// layOutLoad completes the load's addresses, and says what the user should know of it before it is sent.
func (e *prepared) layOutLoad(console Console) (err error) {
	l := e.Load
	if l.sends() {
		if e.load, err = l.configAt(e.site, e.probesAtApp()); err != nil {
			return err
		}
	}
	if l.Command != "" || l.HeaderCommand != "" {
		if e.commandTarget, _ = l.destination(); l.To == "" && l.sends() {
			e.commandTarget = e.load.Endpoints[0]
		} else if err := complete("--load-to", &e.commandTarget, e.probesAtApp(), e.site); err != nil {
			return err
		}
	}
	if l.Command != "" {
		e.load.Endpoints = []load.Endpoint{e.commandTarget}
	}
	e.plan.Traffic = &e.load
	e.plan.NewLoad = func(ctx context.Context) (bench.Load, error) { return e.newLoad(ctx, console) }

	varies := false
	for flag, texts := range l.Texts() {
		if varies = varies || slices.ContainsFunc(texts, vary.Has); slices.ContainsFunc(texts, vary.HasLookalike) {
			console.Warn("--" + flag + " has text in double braces that is sent as typed; the values that vary are {{int A B}}, {{seq}}, {{uuid}} and {{line FILE}}")
		}
	}
	if varies || l.Requests != nil {
		e.record.Traffic = &report.Traffic{Seed: e.load.ValueSeed}
	}
	if l.Requests != nil {
		e.record.Traffic.File = &l.Requests.RequestFile
	}
	return nil
}

// newLoad is called once the app is up.
func (e *prepared) newLoad(ctx context.Context, console Console) (_ bench.Load, err error) {
	var environment launch.Environment
	if e.Load.Command != "" || e.Load.HeaderCommand != "" {
		if environment, err = e.commandEnvironment(ctx); err != nil {
			return nil, err
		}
	}
	if e.Load.HeaderCommand != "" {
		headers, err := script.Headers(ctx, e.Load.HeaderCommand, environment)
		if err != nil {
			return nil, fmt.Errorf("--load-header-command: %w; its output is a secret, so run it by hand to see that", err)
		}
		e.load.Headers = load.Overlay(headers, e.load.Headers)
	}
	if e.site.BeforeLoad(ctx); e.Load.Command == "" {
		return e.site.NewLoad(ctx, e.load)
	}
	if e.script, err = script.NewLoad(e.Load.Command, environment, console.Warn); err != nil {
		return nil, fmt.Errorf("--load-command: %w", err)
	}
	return e.script, nil
}

func (e *prepared) commandEnvironment(ctx context.Context) (launch.Environment, error) {
	host, port, err := e.site.Forward(ctx, e.commandTarget.Host, e.commandTarget.Port)
	at := net.JoinHostPort(host, strconv.Itoa(port))
	return launch.Environment{Folder: e.Load.Folder, Variables: []string{"PROBEBENCH_URL=" + e.commandTarget.Scheme + "://" + at, "PROBEBENCH_ADDRESS=" + at}}, err
}

// describeLoad has a line for each route. It shows no query, header, body or command.
func (e *prepared) describeLoad() (lines []string) {
	if e.Load.Command != "" {
		return []string{"whatever the load command sends, which probebench cannot count"}
	}
	for _, route := range e.load.Routes() {
		lines = append(lines, strings.TrimSpace(route.Method+" "+route.URL)+", "+words.Percent(route.Share))
	}
	if file := e.Load.Requests; file != nil && file.Format == report.AccessLog {
		lines = append(lines, "Of the access log, "+file.LeftOutInWords())
	}
	if e.Load.HeaderCommand != "" {
		lines = append(lines, "The header command runs once the app is up")
	}
	return lines
}
