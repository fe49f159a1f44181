package job

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/report"
)

// A record comes back through the pod's log, the one channel that needs no
// further permission and outlives the process.
const (
	recordLine = "probebench-record: "
	recordEnd  = "probebench-record-end"
	// lineLength is below the length at which runtimes split a line.
	lineLength = 4000
)

// WriteRecord writes a record to a Job's log, for [Run] to find.
func WriteRecord(log io.Writer, record *report.Record) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := errors.Join(report.Write(packer, record, report.JSON, report.Style{}), packer.Close()); err != nil {
		return err
	}
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), lineLength) {
		if _, err := fmt.Fprintf(log, "%s%s\n", recordLine, line); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(log, recordEnd)
	return err
}

// NoRecordError is a prober that ended without a record.
type NoRecordError struct {
	// ExitStatus is -1 where the pod is gone.
	ExitStatus int
	Reason     string
}

func (e *NoRecordError) Error() string {
	return "the Job ended without a record: " + e.Reason
}

// Lost says that the pod was taken away or its process killed.
func (e *NoRecordError) Lost() bool {
	const killed, terminated = 128 + 9, 128 + 15
	return e.ExitStatus < 0 || e.ExitStatus == killed || e.ExitStatus == terminated
}

// Run runs a prober's Job, says each line of its log, and returns its record.
// When ctx ends the prober is interrupted, and still reports what it measured.
// A record comes back beside an error where only the removal failed.
func Run(ctx context.Context, client *kube.Client, spec Spec, say func(line string)) (record []byte, err error) {
	bundle, err := Prober(spec)
	if err != nil {
		return nil, err
	}
	created, err := Create(ctx, client, bundle)
	if err != nil {
		return nil, err
	}
	if spec.Leased {
		created.Lease(ctx)
	}
	defer func() { err = errors.Join(err, created.Remove(ctx)) }()

	pods, err := Await(ctx, client, spec.Name, 1)
	if err != nil {
		return nil, err
	}
	pod := pods[0].Name
	following, cancel := context.WithTimeout(context.WithoutCancel(ctx), spec.Deadline+RemoveTimeout)
	defer cancel()
	// Deleting the pod sends it SIGTERM, and leaves it the rights to clean up.
	defer context.AfterFunc(ctx, func() {
		if client.Delete(following, kube.Pods, pod) != nil {
			// Should this fail too, Remove says why.
			_ = client.Delete(following, kube.Jobs, spec.Name)
		}
	})()
	return follow(following, client, pod, say)
}

// follow reads a pod's log, and reads on where the connection breaks.
func follow(ctx context.Context, client *kube.Client, pod string, say func(line string)) ([]byte, error) {
	log := logReader{say: say}
	for ended := error(nil); ; {
		stream, err := client.FollowLog(ctx, pod, containerName)
		if kube.IsDenied(err) {
			return nil, err
		}
		if err == nil {
			log.read(stream)
			_ = stream.Close()
		}
		switch {
		case log.complete:
			return log.record()
		case ended != nil:
			return nil, ended
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("wait for pod %s: %w", pod, err)
		}
		// The log of a pod that has ended gets one more reading.
		ended = ending(ctx, client, pod)
	}
}

// ending is nil while the pod runs.
func ending(ctx context.Context, client *kube.Client, name string) error {
	pod, err := kube.Get[corev1.Pod](ctx, client, kube.Pods, name)
	switch {
	case kube.IsNotFound(err):
		return &NoRecordError{ExitStatus: -1, Reason: "its pod was deleted"}
	case kube.IsDenied(err):
		return err
	case pod == nil:
		return nil
	}
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && status.Name == containerName {
			reason := strings.TrimSpace(fmt.Sprintf("exit status %d (%s) %s", ended.ExitCode, ended.Reason, ended.Message))
			return &NoRecordError{ExitStatus: int(ended.ExitCode), Reason: reason}
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return &NoRecordError{ExitStatus: -1, Reason: pod.Status.Reason + ": " + pod.Status.Message}
	}
	return nil
}

// logReader parts a log into progress and the record.
type logReader struct {
	say      func(line string)
	lines    int
	encoded  strings.Builder
	complete bool
}

// read takes a log from its start, and skips the lines that it has seen.
func (r *logReader) read(log io.Reader) {
	buffered := bufio.NewReader(log)
	for number := 1; !r.complete; number++ {
		line, err := buffered.ReadString('\n')
		if err != nil {
			return
		}
		if number <= r.lines {
			continue
		}
		r.lines = number
		if part, ok := strings.CutPrefix(line, recordLine); ok {
			r.encoded.WriteString(part)
		} else if r.complete = line == recordEnd+"\n"; !r.complete {
			r.say(strings.TrimSuffix(line, "\n"))
		}
	}
}

func (r *logReader) record() ([]byte, error) {
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.encoded.String())))
	if err != nil {
		return nil, fmt.Errorf("read the record from the Job's log: %w", err)
	}
	record, err := io.ReadAll(unpacker)
	if err != nil {
		return nil, fmt.Errorf("read the record from the Job's log: %w", err)
	}
	return record, nil
}
