package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/config"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
)

// routeKeys are those of a route that a config file writes as a mapping.
var routeKeys = []config.Key{
	{Name: "path"}, {Name: "url"}, {Name: "method"}, {Name: "weight"},
	{Name: "headers", List: true, Separator: ": "}, {Name: "body", Path: config.AtPath},
}

// parseRoute gives the value of --load that a route stands for, and what that cannot hold.
func parseRoute(fields []config.Setting) (endpoint string, message experiment.Message, err error) {
	texts := lo.Associate(fields, func(s config.Setting) (string, []string) {
		return s.Name, lo.Map(s.Values, func(v config.Value, _ int) string { return v.Text })
	})
	text := func(key string) string { return lo.FirstOrEmpty(texts[key]) }
	if (text("path") == "") == (text("url") == "") {
		return "", message, errors.New("a route needs either a path or a url")
	}
	endpoint = strings.TrimSpace(text("method") + " " + text("path") + text("url"))
	if weight := text("weight"); weight != "" {
		endpoint = weight + "=" + endpoint
	}
	if _, err := load.ParseEndpoint(endpoint); err != nil {
		return "", message, err
	}
	message.Headers = texts["headers"]
	if lo.HasKey(texts, "body") {
		message.Body, err = textOrFile(text("body"), load.MaxBodySize)
	}
	return endpoint, message, err
}

// lastMethod is --load-method, which warns when it is given again.
type lastMethod struct {
	method *string
	warn   func(string)
}

func (m lastMethod) Set(method string) error {
	if *m.method != "" && !strings.EqualFold(*m.method, method) {
		m.warn("--load-method is for all routes, so only the last one counts; give a route its own, as in --load 'POST /orders'")
	}
	*m.method = method
	return nil
}

func (m lastMethod) String() string { return *m.method }
func (lastMethod) Type() string     { return "string" }

// The most that a file's requests may take: in memory, and in the Secret of a Job.
const mostRequestBytes, mostRequestBytesInJob = 128 << 20, experiment.MaxSpecSize / 2

// readRequests looks for the files that a target names in the working folder, as vegeta does, and then beside the file.
func (o *options) readRequests() (err error) {
	in := io.NopCloser(o.console.in)
	if o.requests != "-" {
		if in, err = os.Open(o.requests); err != nil {
			return err
		}
	}
	defer in.Close()
	bodies := map[string][]byte{}
	limit := lo.Ternary(o.spec.Site.InCluster, mostRequestBytesInJob, mostRequestBytes)
	o.spec.Load.Requests, err = requests.Read(in, requests.Options{MostBytes: limit, ReadBody: func(name string) (_ []byte, err error) {
		if bodies[name] == nil {
			bodies[name], err = readLimited(o.besideRequests(name), load.MaxBodySize)
		}
		return bodies[name], err
	}})
	if errors.Is(err, requests.ErrTooLarge) {
		err = fmt.Errorf("%w: the limit is %s", err, lo.Ternary(o.spec.Site.InCluster, "512 KiB in a Job's Secret; --load-pods without --in-cluster takes more", "128 MiB"))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", o.requests, err)
	}
	return nil
}

func (o *options) besideRequests(name string) string {
	if _, err := os.Stat(name); err == nil {
		return name
	}
	return within(filepath.Dir(o.requests), name)
}

func within(folder, name string) string {
	return lo.Ternary(filepath.IsAbs(name), name, filepath.Join(folder, name))
}

// readLines reads the file of each {{line FILE}}, without its empty lines.
func (o *options) readLines() error {
	l := &o.spec.Load
	if o.inJob.spec != "" {
		return nil // A Job's spec has the lines.
	}
	for flag, texts := range l.Texts() {
		for _, name := range lo.Uniq(lo.FlatMap(texts, func(text string, _ int) []string { return vary.Files(text) })) {
			text, err := readText(lo.Ternary(flag == "requests", o.besideRequests(name), within(o.folders[flag], name)))
			lines := lo.Filter(strings.FieldsFunc(strings.TrimPrefix(string(text), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }),
				func(line string, _ int) bool { return strings.TrimSpace(line) != "" })
			if err != nil || len(lines) == 0 {
				return fmt.Errorf("--%s: {{line %s}}: %w", flag, name, cmp.Or(err, errors.New("the file has no line")))
			}
			l.Lines = lo.Assign(l.Lines, vary.Lines{name: lo.Map(lines, func(line string, _ int) string { return strings.TrimSpace(line) })})
		}
	}
	return nil
}
