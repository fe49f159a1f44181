package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// failsOnErrors matches the options of curl that give an error reply a failing status, or that are not understood.
var failsOnErrors = regexp.MustCompile(`^(-[a-zA-Z]*[fK]|--fail|--config)`)

// readClient is for programs that can fail, but not on what a probe is there to find.
func readClient(program string, args []string) reading {
	switch {
	case slices.Contains(args, unknownWord) && program != "pgrep" && program != "pidof":
	case program == "pgrep", program == "pidof", program == "kill" && slices.Contains(args, "-0"), program == "killall" && slices.Contains(args, "-0"):
		return seesOnlyProcess(program)
	case program == "curl" && !slices.ContainsFunc(args, failsOnErrors.MatchString):
		return reading{blindness: partlyBlind, why: "Without -f, curl exits 0 on an error reply such as 500", remedy: "Add -f, or use an httpGet probe."}
	case (program == "redis-cli" || program == "valkey-cli") && len(args) > 0 && strings.EqualFold(args[len(args)-1], "ping") && !slices.Contains(args, "-e"):
		return reading{blindness: partlyBlind, why: program + " exits 0 on an error reply such as LOADING or NOAUTH", remedy: "Add -e, or check that the reply is PONG."}
	}
	return reading{}
}

func seesOnlyProcess(program string) reading {
	return reading{
		blindness: partlyBlind, seesOnlyProcess: true, why: program + " succeeds for as long as the process exists, hung or not",
		remedy: "Ask the app itself, or check the age of a file that it keeps rewriting. The kubelet restarts a container whose first process ends without any probe.",
	}
}

// searchesProcesses says that a pipe is ps, followed only by greps.
func searchesProcesses(statement *syntax.Stmt) bool {
	runs := func(s *syntax.Stmt, programs ...string) bool {
		call, isCall := s.Cmd.(*syntax.CallExpr)
		return isCall && len(call.Args) > 0 && slices.Contains(programs, path.Base(call.Args[0].Lit()))
	}
	pipe, isPipe := statement.Cmd.(*syntax.BinaryCmd)
	return runs(statement, "ps") || isPipe && pipe.Op == syntax.Pipe && runs(pipe.Y, "grep", "egrep") && searchesProcesses(pipe.X)
}
