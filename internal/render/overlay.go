package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/manifest"
)

// Overlay is a folder with a kustomization.
type Overlay string

// Kustomization is the path of its file, or empty if it has none.
func (o Overlay) Kustomization() string {
	file, _ := lo.Find(lo.Map(manifest.Kustomizations, func(name string, _ int) string { return filepath.Join(string(o), name) }), exists)
	return file
}

const originKey = "config.kubernetes.io/origin"

// Render builds the overlay inside another, which has kustomize note where each object is from.
func (o Overlay) Render(ctx context.Context) (out Output, err error) {
	folder, err := o.realFolder()
	if err != nil {
		return out, err
	}
	out.origins = []origin{{0, o.Kustomization()}}
	out.Text, err = inTemporaryFolder(func(outer string) ([]byte, error) {
		outer, linkErr := filepath.EvalSymlinks(outer)
		resource, relErr := filepath.Rel(outer, folder)
		wrapper := "resources: [" + strconv.Quote(filepath.ToSlash(resource)) + "]\nbuildMetadata: [originAnnotations]\n"
		if err := errors.Join(linkErr, relErr, os.WriteFile(filepath.Join(outer, "kustomization.yaml"), []byte(wrapper), 0o600)); err != nil {
			return nil, err
		}
		text, err := build(ctx, outer)
		for root := range (&manifest.File{Text: text}).Documents() {
			if root == nil {
				break
			}
			from := rootOf([]byte(root.Get("metadata", "annotations", originKey).Scalar()))
			within, _ := filepath.Rel(folder, filepath.Join(outer, from.Get("path").Scalar()))
			file := filepath.Join(string(o), within)
			out.origins = append(out.origins, origin{root.Line, lo.Ternary(from.Get("path") != nil && from.Get("repo") == nil && exists(file), file, o.Kustomization())})
		}
		return text, err
	})
	if err != nil {
		// This error is about the user's own folder.
		out.Text, err = build(ctx, folder)
	}
	return out, err
}

// RenderWith builds the overlay with other text as its kustomization. It changes no file: the
// folder is rebuilt elsewhere from links, and so are those around it, which hold its bases.
func (o Overlay) RenderWith(ctx context.Context, kustomization []byte) ([]byte, error) {
	folder, err := o.realFolder()
	if err != nil {
		return nil, err
	}
	return inTemporaryFolder(func(mirror string) ([]byte, error) {
		mirrored := func(path string) string { return filepath.Join(mirror, path[len(filepath.VolumeName(path)):]) }
		file := filepath.Join(mirrored(folder), filepath.Base(o.Kustomization()))
		if err := errors.Join(os.MkdirAll(mirrored(folder), 0o700), os.WriteFile(file, kustomization, 0o600)); err != nil {
			return nil, err
		}
		for level, below := folder, ""; level != below; level, below = filepath.Dir(level), level {
			entries, _ := os.ReadDir(level) // No base can be in a folder that cannot be listed.
			for _, entry := range entries {
				path := filepath.Join(level, entry.Name())
				if err := os.Symlink(path, mirrored(path)); err != nil && !errors.Is(err, os.ErrExist) {
					return nil, err
				}
			}
		}
		return build(ctx, mirrored(folder), "--load-restrictor=LoadRestrictionsNone")
	})
}

func (o Overlay) realFolder() (string, error) {
	if o.Kustomization() == "" {
		return "", fmt.Errorf("-k: %s is not a folder with a kustomization.yaml", o)
	}
	folder, err := filepath.Abs(string(o))
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(folder)
}

func build(ctx context.Context, folder string, flags ...string) ([]byte, error) {
	for _, command := range [][]string{{"kustomize", "build"}, {"kubectl", "kustomize"}} {
		if _, err := exec.LookPath(command[0]); err == nil {
			return run(ctx, append(append(command, flags...), folder)...)
		}
	}
	return nil, errors.New("-k needs kustomize or kubectl on the PATH")
}
