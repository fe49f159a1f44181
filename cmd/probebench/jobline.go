package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/targets"
)

const (
	jobNameFlag   = "job-name"
	jobPodFlag    = "job-pod"
	jobRecordFlag = "job-record"
	jobSecretFlag = "job-secret"

	// mostSecretSize is the limit of the API server.
	mostSecretSize = 1 << 20
)

// jobFlags are hidden: they tell probebench that it runs in a Job of its own making.
type jobFlags struct {
	name, pod, secretFile string
	returnsRecord         bool
	secret                jobSecret
}

// jobSecret is the part of a command line that must not stand in a pod's spec.
type jobSecret struct {
	Flags []flagValue `json:"flags,omitempty"`
	// Probes are those that -f gave.
	Probes []targets.Probe `json:"probes,omitempty"`
}

type flagValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (o *jobFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.name, jobNameFlag, "", "the Job that this process runs in")
	f.StringVar(&o.pod, jobPodFlag, "", "the workload's pod to measure")
	f.BoolVar(&o.returnsRecord, jobRecordFlag, false, "write the record for the process that follows the log")
	f.StringVar(&o.secretFile, jobSecretFlag, "", "the file with the rest of the command line")
	for _, name := range []string{jobNameFlag, jobPodFlag, jobRecordFlag, jobSecretFlag} {
		f.Lookup(name).Hidden = true
	}
}

func (o *jobFlags) inside() bool { return o.name != "" }

// readSecret completes a Job's command line.
func (o *jobFlags) readSecret(flags *pflag.FlagSet) error {
	if o.secretFile == "" {
		return nil
	}
	data, err := os.ReadFile(o.secretFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &o.secret); err != nil {
		return fmt.Errorf("%s: %w", o.secretFile, err)
	}
	for _, flag := range o.secret.Flags {
		if flags.Set(flag.Name, flag.Value) != nil {
			return fmt.Errorf("%s: this version of probebench does not take its --%s", o.secretFile, flag.Name)
		}
	}
	return nil
}

// stayOutside are the flags that mean something only on the user's machine.
var stayOutside = []string{"config", "kubeconfig", "context", "filename", "in-cluster", "image", "dry-run", "save"}

// givenFlags lists the flags that were set, on the command line or by a config file.
func givenFlags(flags *pflag.FlagSet, without []string) []flagValue {
	var given []flagValue
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Changed || slices.Contains(without, f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			given = append(given, flagValue{f.Name, value})
		}
	})
	return given
}

// isSecret holds for headers and bodies, and for a load's query and user.
func (f flagValue) isSecret() bool {
	return strings.HasSuffix(f.Name, "-header") || f.Name == "load-body" || f.Name == "load" && strings.ContainsAny(f.Value, "?@#")
}

// jobLine is a Job's command line, and the files that go with it.
type jobLine struct {
	args   []string
	secret jobSecret
	files  map[string][]byte
}

func (o *runOptions) jobLine(e *experiment, args []string, followed bool) (*jobLine, error) {
	line := &jobLine{args: []string{"run"}, files: map[string][]byte{}}
	if len(o.target.files) > 0 {
		line.secret.Probes = e.manifestProbes
	} else {
		line.args = append(line.args, args...)
	}
	without := stayOutside
	if followed {
		// The record comes back, to be judged and written here.
		without = slices.Concat(without, []string{"output", "baseline"})
	}
	for _, flag := range givenFlags(o.target.flags, without) {
		if err := line.forward(flag, o.console); err != nil {
			return nil, fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	return line, nil
}

func (l *jobLine) add(name, value string) { l.args = append(l.args, "--"+name+"="+value) }

func (l *jobLine) forward(flag flagValue, c console) (err error) {
	shipped := path.Join(job.FilesDir, flag.Name)
	bodyFile, bodyInFile := strings.CutPrefix(flag.Value, "@")
	switch {
	case flag.Name == "load-body":
		l.add(flag.Name, "@"+shipped)
		if l.files[flag.Name] = []byte(flag.Value); bodyInFile {
			l.files[flag.Name], err = readLimited(bodyFile, mostSecretSize)
		}
	case flag.Name == "protoset":
		l.add(flag.Name, shipped)
		l.files[flag.Name], err = readLimited(flag.Value, mostSecretSize)
	case flag.Name == "baseline":
		l.add(flag.Name, shipped)
		baseline, err := readRun(flag.Value, c)
		if err != nil {
			return err
		}
		l.files[flag.Name], err = json.Marshal(baseline)
		return err
	case flag.isSecret():
		l.secret.Flags = append(l.secret.Flags, flag)
	default:
		l.add(flag.Name, flag.Value)
	}
	return err
}

// seal returns the container's arguments and the Secret's data.
func (l *jobLine) seal() (args []string, files map[string][]byte, err error) {
	if len(l.secret.Flags)+len(l.secret.Probes) > 0 {
		const name = "run.json"
		if l.files[name], err = json.Marshal(l.secret); err != nil {
			return nil, nil, err
		}
		l.add(jobSecretFlag, path.Join(job.FilesDir, name))
	}
	size := 0
	for _, data := range l.files {
		size += len(data)
	}
	if size > mostSecretSize {
		return nil, nil, fmt.Errorf("the Job's headers and files come to %d KiB, and a Secret holds 1 MiB; --load-pods without --in-cluster takes a larger body", size>>10)
	}
	return l.args, l.files, nil
}

var plainWord = regexp.MustCompile(`^[\w./:=,%@-]+$`)

// inClusterCommand is the same run as a Job. It goes into the record, so it
// leaves out what may be secret, and this machine's paths.
func (o *targetFlags) inClusterCommand(refs []string) string {
	words := slices.Concat([]string{"probebench", "run"}, refs)
	without := slices.Concat(stayOutside, []string{"output", "baseline", "protoset"})
	for _, flag := range givenFlags(o.flags, slices.DeleteFunc(without, func(name string) bool { return name == "context" })) {
		switch {
		case o.flags.Lookup(flag.Name).NoOptDefVal == flag.Value:
			words = append(words, "--"+flag.Name)
		case flag.isSecret():
			words = append(words, "--"+flag.Name+"=...")
		case plainWord.MatchString(flag.Value):
			words = append(words, "--"+flag.Name+"="+flag.Value)
		default:
			words = append(words, "--"+flag.Name+"='"+strings.ReplaceAll(flag.Value, "'", `'\''`)+"'")
		}
	}
	return strings.Join(append(words, "--in-cluster", "--image", cmp.Or(o.cluster.image, "IMAGE")), " ")
}
