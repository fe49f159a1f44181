package lint

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/targets"
)

// blindness says how little a command's exit status tells, from most telling to least.
type blindness int

const (
	// mayFail is also the answer for whatever is not understood.
	mayFail blindness = iota
	// partlyBlind can fail, but passes on a hung process or on an error reply.
	partlyBlind
	existenceOnly
	ignoresMatches
	alwaysSucceeds
)

// reading is what can be told of a command without running it.
type reading struct {
	blindness
	// why is the start of a sentence. It names no more of the command than a program and a file.
	why       string
	heartbeat heartbeat
	// These are for one that is partly blind.
	remedy          string
	seesOnlyProcess bool
}

// heartbeat is a file that a command looks at.
type heartbeat struct {
	file string
	// minutes is the age that the command asks about, or 0.
	minutes float64
}

func execCannotFail(p subject) *findings.Conclusion {
	if p.Request.Handler != targets.Exec || missingShell(p.Request.Command) != "" {
		return nil
	}
	read := readCommand(p.Request.Command, 0)
	switch {
	// An app can say that it has started, or is ready, by making a file.
	case read.blindness == mayFail, read.blindness == existenceOnly && p.Role != targets.Liveness, read.seesOnlyProcess && p.Role == targets.Startup:
		return nil
	case read.blindness == partlyBlind:
		return &findings.Conclusion{Kind: findings.ExecCannotFail, Severity: findings.Warning, Message: read.why + ".", Remedy: read.remedy}
	}
	finding := &findings.Conclusion{
		Kind:    findings.ExecCannotFail,
		Message: read.why + ", so its exit status cannot report a hang.",
		Remedy: "Fail once a file that the app rewrites on each pass of its main loop is old, allowing for the longest pass. " +
			"On a file that the app does not keep rewriting, this check would fail a healthy app.",
		Snippet: read.heartbeat.check(),
	}
	if finding.Snippet == "" {
		finding.Remedy = "End the command with a check that exits non-zero when the app is stuck. " +
			"If there is none, have the app rewrite a file on each pass of its main loop, and fail once that file is old."
		finding.Snippet = heartbeat{file: "/tmp/heartbeat"}.check()
	}
	if read.blindness == existenceOnly {
		finding.Severity = findings.Warning
	}
	if minutes := read.heartbeat.minutes; minutes != math.Trunc(minutes) && read.blindness == ignoresMatches {
		finding.Message += " BusyBox's find rejects a fractional -mmin, so with that one the probe fails every time."
	}
	return finding
}

// HeartbeatRemedy is a command, as YAML, that fails once the file that an exec
// probe merely looks at has gone stale. It is empty for any other probe.
func HeartbeatRemedy(request targets.Request) string {
	if read := readCommand(request.Command, 0); read.blindness != mayFail {
		return read.heartbeat.check()
	}
	return ""
}

const defaultHeartbeatSeconds = 30

var (
	kernelFile = regexp.MustCompile(`^/(proc|sys)/|^/dev/[^/]*$`)
	plainWord  = regexp.MustCompile(`^[\w./+-]+$`)
	signOfLife = regexp.MustCompile(`(?i)beat|health|live|probe|watchdog`)
)

// check works with GNU's tools and with BusyBox. A missing file makes it fail too.
func (h heartbeat) check() string {
	// On a config file or a mount point, a check of the age would kill a healthy app.
	if h.file == "" || kernelFile.MatchString(h.file) || h.minutes == 0 && !signOfLife.MatchString(path.Base(h.file)) {
		return ""
	}
	seconds := defaultHeartbeatSeconds
	if h.minutes > 0 {
		// Both clocks are read in whole seconds, so a file just written can seem one second old.
		seconds = max(int(math.Round(h.minutes*60)), 2)
	}
	const script = "test $(( $(date +%%s) - $(stat -c %%Y %s) )) -lt %d"
	if plainWord.MatchString(h.file) {
		return "command:\n  - sh\n  - -c\n  - " + fmt.Sprintf(script, h.file, seconds)
	}
	quoted := "'" + strings.ReplaceAll(h.file, "'", `'\''`) + "'"
	return "command:\n  - sh\n  - -c\n  - " + strconv.Quote(fmt.Sprintf(script, quoted, seconds))
}

// unknownWord stands in an argument list for a word that a shell works out.
const unknownWord = "\x00"

// maxNesting bounds the shells and wrappers that are looked through.
const maxNesting = 8

func readCommand(argv []string, nesting int) reading {
	if len(argv) == 0 || nesting > maxNesting {
		return reading{}
	}
	if call, ok := shellCall(argv); ok {
		return readScript(call, nesting+1)
	}
	switch program, args := path.Base(argv[0]), argv[1:]; program {
	case "busybox", "env", "exec":
		return readCommand(args, nesting+1)
	case "true", ":", "echo", "printf":
		return reading{blindness: alwaysSucceeds, why: "The command ends in " + program + ", which always succeeds"}
	case "date", "hostname", "id", "pwd", "uname", "whoami":
		if len(args) == 0 {
			return reading{blindness: alwaysSucceeds, why: program + " does not involve the app"}
		}
	case "find":
		return readFind(args)
	case "cat", "ls", "stat":
		return readLookAt(program, args)
	case "test", "[":
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "]" })
		if len(args) == 2 && slices.Contains([]string{"-e", "-f", "-d", "-r"}, args[0]) {
			return readLookAt("test", args)
		}
	default:
		return readClient(program, args)
	}
	return reading{}
}

func readLookAt(program string, args []string) reading {
	if len(args) == 0 || slices.Contains(args, unknownWord) || strings.HasPrefix(args[len(args)-1], "-") {
		return reading{}
	}
	file := args[len(args)-1]
	return reading{
		blindness: existenceOnly, heartbeat: heartbeat{file: file},
		why: fmt.Sprintf("%s succeeds for as long as %s exists", program, file),
	}
}

func readFind(args []string) reading {
	// Only an -exec that ends in + passes on its command's failure, and -delete its own.
	if slices.Contains(args, "+") || slices.Contains(args, "-delete") {
		return reading{}
	}
	tests := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "!" || arg == "(" })
	if tests < 0 {
		return readLookAt("find", args)
	}
	read := reading{blindness: ignoresMatches, why: "find exits 0 whether or not anything matches"}
	if slices.Contains(args, "-exec") || slices.Contains(args, "-execdir") {
		read.why = `find ignores the result of an -exec that ends in ";" and exits 0 whether or not anything matches`
	}
	read.heartbeat = foundHeartbeat(args[:tests], args[tests:])
	return read
}

func foundHeartbeat(roots, tests []string) heartbeat {
	after := func(option string) string {
		if at := slices.Index(tests, option); at >= 0 && at+1 < len(tests) {
			return tests[at+1]
		}
		return ""
	}
	var beat heartbeat
	const aYear = 365 * 24 * 60
	if minutes, err := strconv.ParseFloat(after("-mmin"), 64); err == nil && math.Abs(minutes) < aYear {
		beat.minutes = math.Abs(minutes)
	}
	if len(roots) == 1 {
		if file := path.Join(roots[0], after("-name")); !strings.ContainsAny(file, "*?["+unknownWord) {
			beat.file = file
		}
	}
	return beat
}
