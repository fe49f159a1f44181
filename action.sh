#!/usr/bin/env bash
# The script of the GitHub Action: see action.yml. It keeps to bash 3.2, which macOS has.
set -euo pipefail

# finish STATUS VERDICT [MESSAGE]
finish() {
	echo "verdict=$2" >>"$GITHUB_OUTPUT"
	if [ -s "$reports/run.md" ]; then
		echo "reports=$reports" >>"$GITHUB_OUTPUT"
		cat "$reports/run.md" >>"$GITHUB_STEP_SUMMARY"
	else
		echo "**probebench made no report.** ${3:-}" >>"$GITHUB_STEP_SUMMARY"
	fi
	[ "$1" = 0 ] || echo "::error title=probebench::$3"
	exit "$1"
}

work=$(mktemp -d "$RUNNER_TEMP/probebench.XXXXXX")
reports=$work/reports
mkdir "$reports"

case $PROBEBENCH_COMMAND in
run | lint | probe | report) args=("$PROBEBENCH_COMMAND") ;;
*) finish 2 error "The input 'command' must be run, lint, probe or report." ;;
esac
for extension in json html md xml sarif; do
	args+=(--save "$reports/run.$extension")
done
while read -r config; do
	[ -z "$config" ] || args+=(--config "${config%$'\r'}")
done <<<"$PROBEBENCH_CONFIG"

# xargs splits at spaces and honours quotes, but evaluates nothing.
if [[ $PROBEBENCH_ARGS == *[![:space:]]* ]]; then
	xargs printf '%s\0' <<<"$PROBEBENCH_ARGS" >"$work/args" || finish 2 error "The input 'args' has a quote that is not closed."
	while IFS= read -r -d '' arg; do args+=("$arg"); done <"$work/args"
	rm "$work/args"
fi

command -v go >/dev/null || finish 2 error "Building probebench needs Go: add a step with actions/setup-go before this one."
# The job's own Go settings are for its app, not for this build.
GOOS='' GOARCH='' GOFLAGS='' GOWORK=off GOTOOLCHAIN=auto \
	go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$work/" ./cmd/probebench ||
	finish 2 error "probebench could not be built: see the step's log."

# A cancelled job signals only this shell, and probebench must get to remove what it started.
"$work/probebench" "${args[@]}" &
pid=$!
trap 'kill -TERM $pid 2>/dev/null || true' INT TERM
while status=0 && { wait $pid || status=$?; } && [ $status -gt 128 ] && kill -0 $pid 2>/dev/null; do :; done

# Several configs leave a record each. The step's status is the worst of theirs.
records=("$reports"/run.*.json)
if [ -e "${records[0]}" ]; then
	"$work/probebench" report "${records[@]}" -o markdown >"$reports/run.md" || true
	[ "$status" != 2 ] || echo "**Some configs could not be run:** see the step's log." >>"$reports/run.md"
fi

case $status in
0) finish 0 pass ;;
1) finish 1 fail "The probes failed. The job summary has the reason and the fix." ;;
3) finish 3 inconclusive "The run was inconclusive. The job summary says why." ;;
*) finish "$status" error "probebench ended with status $status: see the step's log." ;;
esac
