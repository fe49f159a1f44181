package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
)

// DefaultRelease is the name that helm template gives a release.
const DefaultRelease = "release-name"

// Chart is a Helm chart in a folder, with the files of values that it is installed with.
type Chart struct {
	Folder, Release, Namespace string
	Values                     []string
}

// IsChart says that a folder holds a chart.
func IsChart(folder string) bool { return exists(filepath.Join(folder, "Chart.yaml")) }

// LastValues is the file whose values win over all others.
func (c Chart) LastValues() string {
	return lo.LastOr(c.Values, filepath.Join(c.Folder, "values.yaml"))
}

// Render runs helm template.
func (c Chart) Render(ctx context.Context) (Output, error) {
	text, err := c.template(ctx, c.Values)
	out := Output{Text: text, origins: []origin{{0, filepath.Join(c.Folder, "Chart.yaml")}}}
	for i, line := range strings.Split(string(text), "\n") {
		if source, found := strings.CutPrefix(strings.TrimSpace(line), "# Source: "); found {
			// Its first part is the chart's name.
			_, within, _ := strings.Cut(source, "/")
			out.origins = append(out.origins, origin{i + 1, c.fileOf(within)})
		}
	}
	return out, err
}

// fileOf finds a template. Helm names a dependency by its alias, and a packed one has no file to point to.
func (c Chart) fileOf(template string) string {
	if parts := strings.SplitN(template, "/", 3); len(parts) == 3 && parts[0] == "charts" {
		about, _ := os.ReadFile(filepath.Join(c.Folder, "Chart.yaml")) // Helm has just read it.
		for _, dependency := range rootOf(about).Get("dependencies").Elements() {
			if dependency.Get("alias").Scalar() == parts[1] {
				template = filepath.Join(parts[0], dependency.Get("name").Scalar(), parts[2])
			}
		}
	}
	file := filepath.Join(c.Folder, template)
	return lo.Ternary(exists(file), file, c.LastValues())
}

// RenderWith renders the chart with other text in place of its last values.
func (c Chart) RenderWith(ctx context.Context, lastValues []byte) ([]byte, error) {
	return inTemporaryFolder(func(folder string) ([]byte, error) {
		file := filepath.Join(folder, "values.yaml")
		if err := os.WriteFile(file, lastValues, 0o600); err != nil {
			return nil, err
		}
		return c.template(ctx, append(lo.DropRight(c.Values, 1), file))
	})
}

func (c Chart) template(ctx context.Context, values []string) ([]byte, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return nil, errors.New("--chart needs helm on the PATH")
	}
	// Helm would take any other name for that of a chart to download.
	if !IsChart(c.Folder) {
		return nil, fmt.Errorf("--chart: %s is not a folder with a Chart.yaml; helm pull --untar makes one", c.Folder)
	}
	command := []string{"helm", "template", "--skip-tests"}
	if c.Namespace != "" {
		command = append(command, "--namespace="+c.Namespace)
	}
	for _, file := range values {
		if !exists(file) {
			return nil, fmt.Errorf("--values: there is no file %s", file)
		}
		// Helm reads this flag as CSV.
		command = append(command, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`)
	}
	folder, err := filepath.Abs(c.Folder)
	if err != nil {
		return nil, err
	}
	return run(ctx, append(command, "--", cmp.Or(c.Release, DefaultRelease), folder)...)
}
