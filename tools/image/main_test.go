package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestWritesAndPushesTheSameImage(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := options{
		tag: server.Listener.Addr().String() + "/probebench:test", arch: "arm64",
		binary: filepath.Join(dir, "binary"), output: filepath.Join(dir, "dist", "image.tar"),
	}
	if err := os.WriteFile(o.binary, []byte("machine code"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, o.push = range []bool{false, true} {
		if err := run(o); err != nil {
			t.Fatal(err)
		}
	}

	written, err := tarball.ImageFromPath(o.output, nil)
	if err != nil {
		t.Fatal(err)
	}
	checkImage(t, written)
	tag, err := name.NewTag(o.tag)
	if err != nil {
		t.Fatal(err)
	}
	pushed, err := remote.Image(tag)
	if err != nil {
		t.Fatal(err)
	}
	checkImage(t, pushed)
}

func checkImage(t *testing.T, image v1.Image) {
	t.Helper()
	config, err := image.ConfigFile()
	if err != nil {
		t.Fatal(err)
	}
	if config.Architecture != "arm64" || config.Config.User != "65532:65532" || config.Config.Entrypoint[0] != "/probebench" {
		t.Errorf("config = %+v", config)
	}
	contents := mutate.Extract(image)
	defer contents.Close()
	file, err := tar.NewReader(contents).Next()
	if err != nil || file.Name != "probebench" || file.Mode != 0o755 || file.Size != int64(len("machine code")) {
		t.Errorf("first file = %+v, %v", file, err)
	}
}
