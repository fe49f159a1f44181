// Package render turns a Helm chart or a kustomize overlay into manifests, with
// the user's own helm, kustomize or kubectl, and says which file each part came from.
package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

// Output is rendered manifests.
type Output struct {
	Text []byte
	// origins are in the order of their lines.
	origins []origin
}

// An origin is the file behind the output from some line on.
type origin struct {
	line int
	file string
}

// Origin is the place behind a line of the output. It is the file's first line
// with the last of some texts, each of which is looked for after the one before.
func (o Output) Origin(line int, texts ...string) targets.Source {
	from, _, _ := lo.FindLastIndexOf(o.origins, func(from origin) bool { return from.line <= line })
	data, _ := os.ReadFile(from.file) // Without it, the first line has to do.
	lines, at := strings.Split(string(data), "\n"), 0
	for _, text := range texts {
		at += max(slices.IndexFunc(lines[at:], func(line string) bool { return strings.Contains(line, text) }), 0)
	}
	return targets.Source{File: from.file, Line: at + 1}
}

// Contents reads the output, with each place in a file of the repository.
func (o Output) Contents(name string) (*targets.Contents, error) {
	c, err := targets.Read([]string{"-"}, bytes.NewReader(o.Text))
	if err == nil {
		err = c.Broken()
	}
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "<stdin>", Name(name)))
	}
	for _, probes := range [][]targets.Probe{c.Probes, c.Containers} {
		for i := range probes {
			p := &probes[i]
			p.Source = o.Origin(p.Source.Line, "ontainers:", "name: "+p.Container.Name, lo.Ternary(p.Role == "", "", p.Role.Field()))
			for _, problems := range [][]targets.Problem{p.Problems, p.Repeats} {
				for j := range problems {
					problems[j].Source = p.Source
				}
			}
		}
	}
	for i, u := range c.Unguarded {
		c.Unguarded[i].Source = o.Origin(u.Source.Line, "containers:", "name: "+u.Container)
	}
	for i, u := range c.Unread {
		c.Unread[i].Source = o.Origin(u.Source.Line, "Probe")
	}
	return c, nil
}

// Name is what messages call the output for a folder.
func Name(folder string) string { return folder + " (rendered)" }

func run(ctx context.Context, command ...string) ([]byte, error) {
	var complaint bytes.Buffer
	program := exec.CommandContext(ctx, command[0], command[1:]...)
	program.Stderr = &complaint
	output, err := program.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %s", command[0], command[1], lo.CoalesceOrEmpty(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return output, nil
}

func inTemporaryFolder(use func(folder string) ([]byte, error)) ([]byte, error) {
	folder, err := os.MkdirTemp("", "probebench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	return use(folder)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
