// Image builds probebench's container image without a Docker daemon: one
// static binary on an empty base, so it needs no network either.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type options struct {
	tag, output, arch, version, binary string
	push                               bool
}

func main() {
	var o options
	flag.StringVar(&o.tag, "tag", "localhost/probebench:latest", "the image's name")
	flag.BoolVar(&o.push, "push", false, "push to the tag's registry, with Docker's credentials, in place of writing a file")
	flag.StringVar(&o.output, "o", filepath.Join("dist", "probebench-image.tar"), "the archive to write")
	flag.StringVar(&o.arch, "arch", runtime.GOARCH, "the nodes' architecture")
	flag.StringVar(&o.version, "version", "", "the version that the binary reports")
	flag.StringVar(&o.binary, "binary", "", "a static Linux binary to use in place of building one")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	tag, err := name.NewTag(o.tag)
	if err != nil {
		return err
	}
	binary, err := binaryOf(o)
	if err != nil {
		return err
	}
	image, err := assemble(binary, o.arch)
	if err != nil {
		return err
	}
	if o.push {
		if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return err
		}
		fmt.Printf("pushed %s for linux/%s\n", tag, o.arch)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(o.output), 0o755); err != nil {
		return err
	}
	if err := tarball.WriteToFile(o.output, tag, image); err != nil {
		return err
	}
	fmt.Printf("wrote %s for linux/%s to %s\n", tag, o.arch, o.output)
	return nil
}

func binaryOf(o options) ([]byte, error) {
	if o.binary != "" {
		return os.ReadFile(o.binary)
	}
	dir, err := os.MkdirTemp("", "probebench-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path, linkFlags := filepath.Join(dir, "probebench"), "-s -w"
	if o.version != "" {
		linkFlags += " -X main.releaseVersion=" + o.version
	}
	build := exec.Command("go", "build", "-ldflags", linkFlags, "-o", path, "github.com/probebench/probebench/cmd/probebench")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+o.arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	return os.ReadFile(path)
}
