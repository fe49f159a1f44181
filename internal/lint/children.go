package lint

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/probebench/probebench/targets"
)

// neverWait are programs that do not wait for the app, and timeout, which bounds one that does.
var neverWait = []string{
	"[", "test", "cat", "date", "stat", "find", "ls", "echo", "printf", "expr", "grep", "awk", "sed", "cut", "head", "tail", "tr", "wc", "jq",
	"true", "false", "exit", "set", "export", "cd", "kill", "pgrep", "pidof", "ps", "timeout", "exec",
}

// OutlivesTimeout says that an exec probe is a shell script that may leave a child waiting for the app, once the shell has been ended.
func OutlivesTimeout(request targets.Request) bool {
	if len(request.Command) == 0 {
		return false
	}
	call, inline := shellCall(request.Command)
	if !inline {
		return call.text != "" || strings.HasSuffix(request.Command[0], ".sh")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(call.text[:min(len(call.text), maxScriptBytes)]), "")
	if err != nil {
		return false
	}
	var programs []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if command, isCall := node.(*syntax.CallExpr); isCall && len(command.Args) > 0 {
			programs = append(programs, path.Base(command.Args[0].Lit()))
		}
		return true
	})
	// A shell replaces itself with its only command.
	return slices.ContainsFunc(programs, func(program string) bool {
		return strings.HasSuffix(program, ".sh") || len(programs) > 1 && !slices.Contains(neverWait, program)
	})
}
