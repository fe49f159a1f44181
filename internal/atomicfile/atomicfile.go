// Package atomicfile replaces a file all at once, so that a reader finds the
// old content or the new, whatever goes wrong in between.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Check says whether [Write] could write path now. It changes nothing.
func Check(path string) error {
	dest, err := locate(path)
	if err != nil || dest.stream {
		// A pipe is not opened on trial: its reader would take the close for the end.
		return describe(path, err)
	}
	temp, err := dest.createTemp()
	if err != nil {
		return describe(path, err)
	}
	// A full disk still has room for an empty file.
	_, err = temp.Write([]byte{0})
	return describe(path, errors.Join(err, temp.Close(), os.Remove(temp.Name())))
}

// Write replaces the file at path with what write produces, or leaves it as it
// was. The file keeps its permissions, and a symbolic link to it stays one.
// A device or a pipe cannot be replaced, and is written to instead.
func Write(path string, write func(io.Writer) error) error {
	dest, err := locate(path)
	switch {
	case err != nil:
	case dest.stream:
		err = dest.appendTo(write)
	default:
		err = dest.replace(write)
	}
	return describe(path, err)
}

type destination struct {
	// path has no symbolic link as its last part, unless it is a stream.
	path   string
	stream bool
	// existing is nil for a new file.
	existing fs.FileInfo
}

func locate(path string) (destination, error) {
	if path == "" {
		return destination{}, errors.New("the name is empty")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return destination{}, err
	case info.IsDir():
		return destination{}, errors.New("it is a directory")
	case !info.Mode().IsRegular():
		return destination{path: path, stream: true}, nil
	}
	// Stat has ruled out a loop of links. The last one may dangle.
	for !namesDescriptor(path) {
		target, err := os.Readlink(path)
		if err != nil {
			return destination{path: path, existing: info}, checkWritable(path, info)
		}
		if !filepath.IsAbs(target) {
			// Join would resolve ".." by name, which is wrong in a linked directory.
			dir, _ := filepath.Split(path)
			target = dir + target
		}
		path = target
	}
	return destination{path: path, stream: true}, err
}

// namesDescriptor says whether path stands for an open file, such as standard
// output. Replacing the file behind it would cut off whoever else writes there.
func namesDescriptor(path string) bool {
	return path == "/dev/stdout" || path == "/dev/stderr" ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// checkWritable honours a read-only file, which a rename would not.
func checkWritable(path string, existing fs.FileInfo) error {
	if existing == nil {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func (d destination) createTemp() (*os.File, error) {
	// Unlike os.CreateTemp, this lets the umask decide a new file's mode.
	mode := fs.FileMode(0o666)
	if d.existing != nil {
		mode = d.existing.Mode().Perm()
	}
	dir, _ := filepath.Split(d.path)
	temp, err := os.OpenFile(dir+".probebench-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no directory %s", filepath.Clean(dir))
	}
	return temp, err
}

func (d destination) replace(write func(io.Writer) error) error {
	temp, err := d.createTemp()
	if err != nil {
		return err
	}
	defer func() {
		// After the rename both fail, as they should.
		_ = temp.Close()
		_ = os.Remove(temp.Name())
	}()
	if d.existing != nil {
		keepOwner(temp, d.existing)
		// A file system without modes refuses this, and then has none to keep.
		_ = temp.Chmod(d.existing.Mode().Perm())
	}
	if err := buffered(temp, write); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := temp.Close(); err != nil {
		return err
	}
	return os.Rename(temp.Name(), d.path)
}

func (d destination) appendTo(write func(io.Writer) error) error {
	// Opened anew, these would have an offset of their own, or not open at all on a socket.
	switch d.path {
	case "/dev/stdout":
		return buffered(os.Stdout, write)
	case "/dev/stderr":
		return buffered(os.Stderr, write)
	}
	file, err := os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(buffered(file, write), file.Close())
}

// buffered also catches a write error that write did not look at.
func buffered(file *os.File, write func(io.Writer) error) error {
	w := bufio.NewWriter(file)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// describe names the user's path in place of the temporary file's.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
