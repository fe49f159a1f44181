package lint

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/targets"
)

func execNeedsShell(p subject) *findings.Conclusion {
	if p.Request.Handler != targets.Exec {
		return nil
	}
	message := missingShell(p.Request.Command)
	if message == "" {
		return nil
	}
	return &findings.Conclusion{
		Kind: findings.ExecNeedsShell, Message: message,
		Remedy:  "Give the program and each argument as an item of its own, or hand the whole line to a shell as one item.",
		Snippet: "command:\n  - sh\n  - -c\n  - THE COMMAND LINE",
	}
}

var (
	assignment = regexp.MustCompile(`^\w+=`)
	// spacedPath matches a program's path that has a space in the name of a folder, or one on Windows.
	spacedPath = regexp.MustCompile(`^\.?/\S*( \w[\w.()-]*)+/[\w./-]+$|^[A-Za-z]:[\\/][^"|]*\.\w{3}$`)
	// pipeInArgument is narrow, since SQL, jq and regular expressions use the same signs.
	pipeInArgument = regexp.MustCompile(`(^|\s)(\||\|\||&&)\s+(e?grep|awk|wc|jq|head|tail|exit|test)\s`)

	builtins  = []string{"exit", "cd", "source", ".", "export", "set", "exec", "eval", "if", "[[", ":", "!"}
	operators = []string{"|", "||", "&&", ">", ">>", "2>&1", ">/dev/null", "2>/dev/null", "&>/dev/null"}
	// interpreters give such signs a meaning of their own, or pass them to a shell.
	interpreters = slices.Concat(shells, []string{"cmd", "powershell", "pwsh", "expr", "ssh", "su", "runuser", "watch", "execlineb"})
	// takesAnyText are options whose value may be a script or a separator.
	takesAnyText = []string{"-c", "-e", "-d", "-F", "--eval", "--command", "--delimiter", "--separator"}
)

// missingShell says what in the command only a shell would understand, or nothing.
func missingShell(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	const noShell = "The kubelet uses no shell, so "
	switch first := argv[0]; {
	case isCommandLine(first):
		return fmt.Sprintf("%sthe whole line that starts with %s is taken as the name of one program, and the check never runs.",
			noShell, programOf(first))
	case assignment.MatchString(first):
		return noShell + "the assignment at the start is taken as the name of a program, and the check never runs."
	case slices.Contains(builtins, first):
		return fmt.Sprintf("%s%q, which only a shell knows, is looked for as a program, and the check never runs.", noShell, first)
	}
	program := programOf(argv[0])
	if call, ok := shellCall(argv); ok {
		if !strings.Contains(call.text, "$") && slices.ContainsFunc(call.rest, isOperator) {
			return program + " -c runs only the one item after it, so the rest of the command line is never run."
		}
		return ""
	}
	if slices.Contains(shells, program) && len(argv) > 1 && !strings.HasPrefix(argv[1], "-") && isCommandLine(argv[1]) {
		return "Without -c, " + program + " takes the command line as the name of a script, and the check never runs."
	}
	if sign := strayOperator(argv); sign != "" {
		return fmt.Sprintf("%s%s gets %q and what follows it as plain arguments.", noShell, program, sign)
	}
	return ""
}

func isCommandLine(word string) bool {
	return strings.ContainsAny(word, " \t\n") && !spacedPath.MatchString(word)
}

func isOperator(word string) bool { return slices.Contains(operators, word) }

func strayOperator(argv []string) string {
	for i, arg := range argv {
		if slices.Contains(interpreters, strings.TrimSuffix(strings.ToLower(programOf(arg)), ".exe")) && !strings.Contains(arg, " ") {
			return ""
		}
		if i == 0 || slices.Contains(takesAnyText, argv[i-1]) {
			continue
		}
		comparison := arg == ">" && slices.Contains([]string{"test", "["}, programOf(argv[0]))
		if isOperator(arg) && !comparison && (i < len(argv)-1 || len(arg) > 2) {
			return arg
		}
		if match := pipeInArgument.FindStringSubmatch(arg); match != nil {
			return match[2]
		}
	}
	return ""
}

// programOf names the program of a command line, and nothing that might be a secret.
func programOf(line string) string {
	words := strings.Fields(line)
	if len(words) == 0 {
		return "a space"
	}
	if strings.Contains(words[0], "=") {
		return "an assignment"
	}
	return path.Base(strings.ReplaceAll(words[0], `\`, "/"))
}
