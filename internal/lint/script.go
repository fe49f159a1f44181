package lint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var shells = []string{"sh", "bash", "ash", "dash", "ksh", "zsh"}

// script is a call of a shell with -c.
type script struct {
	text string
	// strict says that a failure can end the script early, or show through a pipe.
	strict bool
	// rest are the arguments after the text.
	rest []string
}

func shellCall(argv []string) (script, bool) {
	if !slices.Contains(shells, path.Base(argv[0])) {
		return script{}, false
	}
	inline, strict := false, false
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"):
			inline = inline || strings.Contains(arg, "c")
			strict = strict || strings.ContainsAny(arg, "euo")
			if strings.HasSuffix(arg, "o") {
				i++
			}
		default:
			return script{arg, strict, argv[i+1:]}, inline
		}
	}
	return script{}, false
}

// maxScriptBytes keeps the parser's recursion shallow. A longer script is taken to be able to fail.
const maxScriptBytes = 8 << 10

func readScript(call script, nesting int) reading {
	if len(call.text) > maxScriptBytes {
		return reading{}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(call.text), "")
	if err != nil {
		return reading{}
	}
	return scriptReader{call.strict, nesting}.sequence(file.Stmts)
}

type scriptReader struct {
	strict  bool
	nesting int
}

func (r scriptReader) sequence(statements []*syntax.Stmt) reading {
	var last reading
	for i, statement := range statements {
		read := r.statement(statement)
		if i < len(statements)-1 {
			if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "set" {
				r.strict = true
				continue
			}
			if mayLeave(statement) || r.strict && read.blindness != alwaysSucceeds {
				return reading{}
			}
		}
		read.heartbeat = cmp.Or(read.heartbeat, last.heartbeat)
		last = read
	}
	return last
}

func (r scriptReader) statement(statement *syntax.Stmt) reading {
	if statement.Negated || statement.Background || slices.ContainsFunc(statement.Redirs, redirectMayFail) {
		return reading{}
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return r.call(command)
	case *syntax.BinaryCmd:
		if searchesProcesses(statement) {
			return seesOnlyProcess("A search of the list of processes")
		}
		return r.pair(command)
	case *syntax.IfClause:
		return r.branches(command)
	case *syntax.Block:
		return r.sequence(command.Stmts)
	case *syntax.Subshell:
		return r.sequence(command.Stmts)
	}
	return reading{}
}

// redirectMayFail is true of a write to a file, which is a way to check a volume.
func redirectMayFail(redirect *syntax.Redirect) bool {
	return redirect.Op != syntax.DplOut && redirect.Word.Lit() != "/dev/null"
}

func (r scriptReader) call(call *syntax.CallExpr) reading {
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		if mayLeave(word) {
			return reading{}
		}
		argv[i] = literal(word.Parts, false)
	}
	switch {
	case slices.Equal(argv, []string{"exit", "0"}):
		return reading{blindness: alwaysSucceeds, why: "The command ends in exit 0 whatever it finds"}
	case slices.Equal(argv, []string{"test", "-n", unknownWord}), slices.Equal(argv, []string{"[", "-n", unknownWord, "]"}):
		if inner, unquoted := call.Args[2].Parts[0].(*syntax.CmdSubst); unquoted {
			if read := r.sequence(inner.Stmts); read.blindness == ignoresMatches {
				read.why = "Without quotes around $(find …), test -n also succeeds when nothing matches"
				return read
			}
		}
	}
	return readCommand(argv, r.nesting)
}

func (r scriptReader) pair(command *syntax.BinaryCmd) reading {
	first, second := r.statement(command.X), r.statement(command.Y)
	switch command.Op {
	case syntax.AndStmt:
		return both(first, second)
	case syntax.OrStmt:
		if second.blindness == alwaysSucceeds && !mayLeave(command.X) {
			return reading{blindness: alwaysSucceeds, why: "What follows || turns every failure into a success", heartbeat: first.heartbeat}
		}
		return unlessGuard(first, command.Y)
	default:
		if !r.strict && passesAnyInput(command.Y) {
			return reading{blindness: alwaysSucceeds, why: "A pipe has the status of its last program, which here succeeds on any input", heartbeat: first.heartbeat}
		}
		return reading{}
	}
}

// both reads two commands that must each succeed.
func both(first, second reading) reading {
	if second.blindness < first.blindness {
		second.heartbeat = cmp.Or(second.heartbeat, first.heartbeat)
		return second
	}
	return first
}

func (r scriptReader) branches(clause *syntax.IfClause) reading {
	then := r.sequence(clause.Then)
	if len(clause.Cond) == 0 {
		return then
	}
	condition := r.sequence(clause.Cond)
	if then.blindness == alwaysSucceeds && !slices.ContainsFunc(clause.Cond, mayLeave) &&
		(clause.Else == nil || r.branches(clause.Else).blindness == alwaysSucceeds) {
		return reading{blindness: alwaysSucceeds, why: "Every branch of the command's if succeeds", heartbeat: condition.heartbeat}
	}
	if clause.Else != nil {
		condition = unlessGuard(condition, slices.Concat(clause.Else.Cond, clause.Else.Then)...)
	}
	return both(condition, then)
}

// unlessGuard reads a command whose failure leads on to others. Where those do
// more than report it, a look at a file only decides whether the real check runs.
func unlessGuard(read reading, onFailure ...*syntax.Stmt) reading {
	checks := slices.ContainsFunc(onFailure, func(statement *syntax.Stmt) bool {
		call, ok := statement.Cmd.(*syntax.CallExpr)
		return !ok || len(call.Args) == 0 || !slices.Contains([]string{"exit", "false", "echo"}, call.Args[0].Lit())
	})
	if checks && read.blindness <= existenceOnly {
		return reading{}
	}
	return read
}

func passesAnyInput(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(statement.Redirs, redirectMayFail) {
		return false
	}
	namesFile := slices.ContainsFunc(call.Args[1:], func(word *syntax.Word) bool {
		return strings.Trim(word.Lit(), "0123456789") != "" && !strings.HasPrefix(word.Lit(), "-") || word.Lit() == ""
	})
	return !namesFile && slices.Contains([]string{"cat", "head", "tail", "wc", "sort", "true"}, call.Args[0].Lit())
}

// leavers can end a script with a failure, or run code that is not in sight.
var leavers = []string{"exit", "return", "exec", "eval", "source", ".", "trap", "kill", "set", "shopt", "alias", "command", "builtin", unknownWord}

// mayLeave reports whether something in the node can make the script fail there and then.
func mayLeave[N syntax.Node](node N) bool {
	found := false
	syntax.Walk(node, func(inner syntax.Node) bool {
		switch inner := inner.(type) {
		case *syntax.CallExpr:
			if len(inner.Args) > 0 {
				name := literal(inner.Args[0].Parts, false)
				succeeds := name == "exit" && len(inner.Args) == 2 && inner.Args[1].Lit() == "0"
				found = found || slices.Contains(leavers, name) && !succeeds
			}
		case *syntax.ParamExp:
			found = found || inner.Exp != nil && (inner.Exp.Op == syntax.ErrorUnset || inner.Exp.Op == syntax.ErrorUnsetOrNull)
		case *syntax.FuncDecl, *syntax.ArithmExp, *syntax.WhileClause:
			// A loop that waits for the app fails by the probe's timeout.
			found = true
		}
		return !found
	})
	return found
}

// literal is a word without its quotes, or unknownWord.
func literal(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		piece := unknownWord
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				piece = part.Value
			} else if !strings.ContainsAny(part.Value, "*?~") {
				piece = strings.ReplaceAll(part.Value, `\`, "")
			}
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = literal(part.Parts, true)
		}
		if piece == unknownWord {
			return unknownWord
		}
		text.WriteString(piece)
	}
	return text.String()
}
