package main

import (
	"bytes"
	"strings"
	"testing"
)

func TestHelpAndCompletionFollowTheProgramsName(t *testing.T) {
	for line, want := range map[string]string{
		"/usr/bin/probebench run --help":               "Usage:\n  probebench run TARGET",
		"/usr/bin/kubectl-probebench run --help":       "Usage:\n  kubectl probebench run TARGET",
		"kubectl-probebench.exe lint --help":           "| kubectl probebench lint -f -",
		"kubectl-probebench run --nonsense":            "Run 'kubectl probebench run --help'",
		"kubectl_complete-probebench run --role livel": "liveness\n",
	} {
		var out bytes.Buffer
		_ = execute(t.Context(), strings.Fields(line), console{out: &out, err: &out})
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s prints no %q:\n%s", line, want, &out)
		}
	}
}
