package findings

// The sections of docs/findings.md.
const (
	late            = "The probe is late"
	fails           = "The probe fails"
	protectsNothing = "The probe protects nothing"
	comesAndGoes    = "A pod comes or goes"
	cannotTell      = "The run cannot tell"
	readByAudit     = "Read from the cluster"
	readByLint      = "Read by `lint`"
)

// The kinds of finding. Their ids are stable.
var (
	SlowUnderLoad = row(Kind{
		ID: "slow-under-load", Severity: Error, Source: Samples, Section: late,
		Summary:   "The probe misses its timeout under load.",
		Detection: "It passes when idle and misses its timeout under load. A fast connect and a late first byte mean a wait behind busy workers, which an access log does not show. A slow connect means a full listen queue",
		Remedy:    "Add workers, or answer the route outside the pool that serves traffic. Until then, take the recommended timeout",
	})
	SlowWhenIdle = row(Kind{
		ID: "slow-when-idle", Severity: Error, Source: Samples, Section: late,
		Summary:   "The probe misses its timeout without any load.",
		Detection: "It misses its timeout without any load",
		Remedy:    "Make the check cheaper, or take the recommended timeout",
	})
	Stalls = row(Kind{
		ID: "stalls", Severity: Error, Source: Samples, Section: late,
		Summary:   "The probe misses its timeout while the app pauses.",
		Detection: "It is fast most of the time, and probes sent one after another are answered together. The finding gives the length and spacing of the pauses",
		Remedy:    "Tune the collector, move blocking work off the event loop, or take the recommended timeout",
	})
	SlowAfterSilence = row(Kind{
		ID: "slow-after-silence", Severity: Error, Source: Samples, Section: late,
		Summary:   "The probe misses when it is sent as seldom as the kubelet sends it.",
		Detection: "Sent once a period, it misses. Sent often, it passes: a cached result or an unused connection expires between probes, or traffic piles up work for the check",
		Remedy:    "Refresh it in the background, or take the recommended timeout",
	})
	LatencyRising = row(Kind{
		ID: "latency-rising", Severity: Error, Source: Samples, Section: late,
		Summary: "The probe's latency keeps rising.", Verdict: "fail; inconclusive if it has not missed yet",
		Detection: "The lower quartile of its latency rises through five blocks of the last measured stage, fast enough to use up the timeout within an hour",
		Remedy:    "No setting helps. Find what grows",
	})
	FlakyCheck = row(Kind{
		ID: "flaky-check", Severity: Error, Source: Samples, Section: late,
		Summary:   "Single probes are late or fail now and then.",
		Detection: "Misses come one by one, between probes that pass, and the run saw no difference with and without load",
		Remedy:    "Look at what the check waits for. Take the recommended timeout, or for failures the threshold of the alternative",
	})
	WaitsBehindLoad = row(Kind{
		ID: "waits-behind-load", Severity: Warning, Source: Samples, Section: late,
		Summary:   "The probe passes, but waits behind the load.",
		Detection: "Under load, a quarter of the probes take 250 ms more than twice the idle median, and not in pauses",
		Remedy:    "Add workers, or answer the check outside the pool that serves traffic",
	})
	CausedByProbes = row(Kind{
		ID: "caused-by-probes", Severity: Note, Source: Samples, Section: late,
		Summary:   "probebench's own samples caused misses that the kubelet would not meet.",
		Detection: "The misses went when the samples slowed down and came back when they sped up, or they come after a fixed number of requests at either pace",
		Remedy:    "Nothing. The finding says how often the kubelet would meet them",
	})
	Overload = row(Kind{
		ID: "overload", Severity: Error, Source: Samples, Supersedes: []*Kind{LoadRejected}, Section: late,
		Summary: "Requests arrive faster than the app serves them.", Verdict: "fail; inconclusive if the probe stays fast",
		Detection: "Under `--rate`, the queue of unanswered requests grows by more than chance explains, or the app answers less than it is offered while it is busy. A queue that a later stage works off does not count",
		Remedy:    "No setting helps. Add capacity or shed load. `--find-limit` finds the rate that holds",
	})
	ThinMargin = row(Kind{
		ID: "thin-margin", Severity: Warning, Source: Samples, Section: late,
		Summary:   "The probe passes with little time to spare.",
		Detection: "`--headroom` × p99 exceeds the timeout, or `--headroom` × the start exceeds the least time that the app gets",
		Remedy:    "Make the check cheaper, or raise the setting that the finding names",
	})
	SlowerThanBaseline = row(Kind{
		ID: "slower-than-baseline", Severity: Error, Source: Samples, Section: late,
		Summary:   "The probe is clearly slower than in an earlier run.",
		Detection: "The [baseline rule](ci.md#a-baseline)",
		Remedy:    "Find the change, or save a new baseline",
	})
	CPUThrottled = row(Kind{
		ID: "cpu-throttled", Severity: Warning, Source: Environment, Section: late,
		Summary:   "A CPU limit held the container back.",
		Detection: "The container's throttling counters rose during the run. Where they cannot be read, a note says so",
		Remedy:    "Raise or remove the CPU limit",
	})
	KilledDuringStartup = row(Kind{
		ID: "killed-during-startup", Severity: Error, Source: Samples, Section: fails,
		Summary:   "The kubelet kills the container before it has started.",
		Detection: "The kubelet, replayed from the container's start, may kill it. That includes an app that answers, and then stalls while it loads",
		Remedy:    "Take the recommended `startupProbe`",
	})
	FailsWhenIdle = row(Kind{
		ID: "fails-when-idle", Severity: Error, Source: Samples, Section: fails,
		Summary:   "The probe fails without any load.",
		Detection: "Without load it gets a wrong status, a closed port, TLS on one side only, a redirect to HTTPS on a plain port, no gRPC health service, a non-zero exit status, or no answer at all",
		Remedy:    "The finding names the cause and its remedy",
	})
	FailsUnderLoad = row(Kind{
		ID: "fails-under-load", Severity: Error, Source: Samples, Section: fails,
		Summary:   "Under load, the probe is refused or gets an error.",
		Detection: "It passes when idle, and under load is refused or gets an error",
		Remedy:    "If the load was served meanwhile, look at what the check depends on. Else keep the check out of load shedding and connection limits, and look for a crash",
	})
	HostRejected = row(Kind{
		ID: "host-rejected", Severity: Error, Source: Samples, Supersedes: []*Kind{FailsWhenIdle}, Section: fails,
		Summary: "The app rejects the Host header that the kubelet sends.", Verdict: "fail; warning if the manifest hands the app `status.podIP`",
		Detection: "The same request passes with `Host: localhost` and not with a pod's IP, on repeated tries",
		Remedy:    "Add the `httpHeaders` entry that the finding shows, or allow the pod's IP",
	})
	RateLimited = row(Kind{
		ID: "rate-limited", Severity: Error, Source: Samples, Supersedes: []*Kind{FailsWhenIdle, FailsUnderLoad, FlakyCheck}, Section: fails,
		Summary: "The health route has a rate limit.", Verdict: "fail if the kubelet would meet the limit; warning if only the sampler did; else inconclusive",
		Detection: "After a 429, probebench waits a period and goes on at the kubelet's pace. A 429 counts after a success at that pace, and is excused by a later one under the same load. A 503, 403 or closed connection between passes that come by the clock is taken for a limiter too, and is inconclusive",
		Remedy:    "Exempt the route from the limiter",
	})
	ResultDiscarded = row(Kind{
		ID: "result-discarded", Severity: Error, Source: Samples, Section: fails,
		Summary:   "The kubelet discards the probe's results.",
		Detection: "The headers come and the body stalls, or the command cannot be started. The kubelet counts nothing, so liveness never restarts and readiness never changes",
		Remedy:    "Send a short body at once. Put the program in the image",
	})
	LoopbackOnly = row(Kind{
		ID: "loopback-only", Severity: Error, Source: Environment, Supersedes: []*Kind{FailsWhenIdle}, Section: fails,
		Summary:   "The probed port listens on a loopback address only.",
		Detection: "The pod's sockets show the port bound to a loopback address only. A tunnel reaches it and the kubelet does not",
		Remedy:    "Listen on all addresses",
	})
	AppExited = row(Kind{
		ID: "app-exited", Severity: Error, Source: Environment, Section: fails,
		Summary: "The app ended by itself.", Verdict: "fail; inconclusive if it never answered",
		Detection: "The app that probebench started ended by itself. Its last output is on standard error",
		Remedy:    "Read that output. The command must stay in the foreground",
	})
	BlindProbe = row(Kind{
		ID: "blind-probe", Severity: Error, Source: Samples, Blind: true, Supersedes: []*Kind{ExecCannotFail}, Section: protectsNothing,
		Summary: "The probe passes while the app does not work.", Verdict: "fail under `--hang-test` or above `--max-load-errors`; inconclusive if over half of the load failed; else a warning, or a note from `lint`",
		Detection: "Under `--hang-test`, no probe of the frozen app failed. Under load, 5% or more of the requests timed out or got a 5xx while the probe passed. `lint` notes `tcpSocket` as liveness, which passes on a frozen process",
		Remedy:    "Use a check that needs an answer from the app; for a heartbeat file, the finding shows a command. Have readiness share the port and pool that serve traffic",
	})
	RedirectNotFollowed = row(Kind{
		ID: "redirect-not-followed", Severity: Warning, Source: Samples, Section: protectsNothing,
		Summary:   "The probe passes on a redirect that the kubelet does not follow.",
		Detection: "The probe ends on a redirect to another host, which the kubelet counts as a pass",
		Remedy:    "Probe a path that answers 200 by itself",
	})
	ReadyTooEarly = row(Kind{
		ID: "ready-too-early", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary: "A new pod gets traffic before it can serve it.", Verdict: "error; a warning if the requests were only slow",
		Detection: "With `--rollout`, requests fail or are far slower than later ones, from the moment at which the pod could be Ready",
		Remedy:    "Have a readiness probe pass only once the app serves, and is warm",
	})
	DropsOnStop = row(Kind{
		ID: "drops-on-stop", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary:   "A pod that is stopped loses requests.",
		Detection: "With `--rollout`, requests are refused, reset, cut or answered 5xx after the deletion",
		Remedy:    "Take the recommended `preStop` sleep. Only the app can finish the requests of kept-alive connections",
	})
	StopSignalIgnored = row(Kind{
		ID: "stop-signal-ignored", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary: "The app runs on after the stop signal, until it is killed.", Verdict: "error; a warning if no request was lost",
		Detection: "With `--rollout`, SIGKILL ends an app that had gone on taking requests, or had none left",
		Remedy:    "Handle the signal, and start the app with `exec` if a shell is its first process",
	})
	PreStopFails = row(Kind{
		ID: "prestop-fails", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary: "The preStop hook fails, or the API server would reject it.", Verdict: "error; a warning if it only fails, and no request was lost",
		Detection: "With `--rollout`, the hook ends in an error or outlasts the grace period. `lint` finds a sleep beyond the grace period, and a `tcpSocket` hook",
		Remedy:    "Use the kubelet's own `sleep` handler, within the grace period",
	})
	GraceTooShort = row(Kind{
		ID: "grace-too-short", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary: "SIGKILL comes before the app has finished its requests.", Verdict: "error; a warning from `lint`",
		Detection: "With `--rollout`, the app took no more requests, and had some open at SIGKILL. `lint` finds a sleep that leaves it only the kubelet's least 2 s",
		Remedy:    "Take the recommended `terminationGracePeriodSeconds`",
	})
	RestartCascade = row(Kind{
		ID: "restart-cascade", Severity: Error, Source: Samples, Section: comesAndGoes,
		Summary: "When one replica is lost, liveness restarts the others.", Verdict: "error; a warning with one replica, or if only readiness trips",
		Detection: "With `--lose-replica`, the probe trips under the load that a pod gets while another is away",
		Remedy:    "Take the recommended settings, or add a replica",
	})
	LoadRejected = row(Kind{
		ID: "load-rejected", Severity: Warning, Source: Samples, Section: cannotTell,
		Summary: "The app turned away much of the load.", Verdict: "inconclusive; a warning from 5%; fail above `--max-load-errors`",
		Detection: "Over half of the load, or of one route in a mix, got no good answer, and most of that was refused or answered with a 3xx or 4xx. A share that changes in mid-run is named with its time",
		Remedy:    "Check the path, the method, and the login or `Host` header of the load",
	})
	GeneratorLimit = row(Kind{
		ID: "generator-limit", Severity: Warning, Source: Environment, Section: cannotTell,
		Summary: "probebench was short of CPU, ports or files.", Verdict: "inconclusive",
		Detection: "probebench fell behind its schedule, was suspended or throttled, ran out of ports or files, or lost a load pod",
		Remedy:    "Give it more CPU or files, ask for less, or use `--load-pods`",
	})
	TunnelFault = row(Kind{
		ID: "tunnel-fault", Severity: Warning, Source: Environment, Section: cannotTell,
		Summary: "The port-forward failed.", Verdict: "inconclusive",
		Detection: "A port-forward died or wedged",
		Remedy:    "Run again, or use `--in-cluster`",
	})
	UnreachableFromJob = row(Kind{
		ID: "unreachable-from-job", Severity: Warning, Source: Environment, Section: cannotTell,
		Summary: "The Job cannot reach the pod.", Verdict: "inconclusive",
		Detection: "The Job cannot reach a pod that is Ready",
		Remedy:    "Let it through the NetworkPolicy or the mesh, or use a port-forward",
	})
	RestartedByProbe = row(Kind{
		ID: "restarted-by-probe", Severity: Error, Source: Environment, Section: readByAudit,
		Summary: "The real kubelet has restarted the container because of a probe.", Verdict: "error within an hour; then a warning",
		Detection: "A `Killing` event names the probe. Without one it is inferred, from an exit on a signal and a threshold of failures for each restart",
		Remedy:    "Sample the pod under its real traffic with the command that the finding gives",
	})
	ReadinessFlaps = row(Kind{
		ID: "readiness-flaps", Severity: Error, Source: Environment, Section: readByAudit,
		Summary: "The readiness probe has taken a running container out of service.", Verdict: "error within an hour; then a warning",
		Detection: "It turned unready after it had been ready, or its probe passed before it last turned ready",
		Remedy:    "Sample the pod under its real traffic with the command that the finding gives",
	})
	NeverReady = row(Kind{
		ID: "never-ready", Severity: Error, Source: Environment, Section: readByAudit,
		Summary: "The container runs and has not become ready.", Verdict: "error after 2 minutes, or on a 4xx; inconclusive before",
		Detection: "It is past its startup probe and initial delay, and has not been ready since it started",
		Remedy:    "Check the probe's port and path. `probebench probe` shows the answer",
	})
	OOMKilled = row(Kind{
		ID: "oom-killed", Severity: Error, Source: Environment, Supersedes: []*Kind{AppExited}, Section: readByAudit,
		Summary: "The container was killed for want of memory.", Verdict: "error within an hour; then a warning",
		Detection: "The reason of its last exit is `OOMKilled`",
		Remedy:    "No probe setting helps. Raise the memory limit, or find what the app holds on to",
	})
	Crashing = row(Kind{
		ID: "crashing", Severity: Error, Source: Environment, Section: readByAudit,
		Summary: "The container ends, and no probe ends it.", Verdict: "error; a warning once it has run for three times the usual time between its exits, and 30 s more",
		Detection: "It ended sooner than a probe could kill it, or the counters or events show too few failures for a kill",
		Remedy:    "No probe setting helps. Read its last log",
	})
	NotRead = row(Kind{
		ID: "not-read", Severity: Warning, Source: Environment, Section: readByAudit,
		Summary: "Evidence is missing.", Verdict: "inconclusive; in `lint` a warning, unless no probe at all could be read",
		Detection: "A source could not be read or says nothing of a workload, or what was read does not tell a probe's kill from a crash. In `lint`: a chart, values, a patch or a broken file, or input without any probe",
		Remedy:    "The finding names the permission or flag",
	})
	InvalidProbe = row(Kind{
		ID: "invalid-probe", Severity: Error, Source: Manifest, Section: readByLint,
		Summary: "The probe is not valid.", Verdict: "error; warning for a key that is repeated with the same value",
		Detection: "The API server would reject the probe, or drop a misspelt field",
		Remedy:    "Correct it",
	})
	UnknownPortName = row(Kind{
		ID: "unknown-port-name", Severity: Error, Source: Manifest, Section: readByLint,
		Summary:   "The probe names a port that its container does not declare.",
		Detection: "This container declares no port of that name, so the kubelet never sends the probe",
		Remedy:    "Give a number, or declare the name",
	})
	ExecCannotFail = row(Kind{
		ID: "exec-cannot-fail", Severity: Error, Source: Manifest, Blind: true, CheckedByRun: true, Section: readByLint,
		Summary: "The command's exit status cannot report a hang.", Verdict: "error; warning for the second kind",
		Detection: "The exit status cannot report a hang: `true`, `… || true`, a bare `find -mmin`, `find -exec … ;`. Or it passes on a hung process or an error reply: `cat FILE` as liveness, `pgrep`, `curl` without `-f`, `redis-cli ping`",
		Remedy:    "Use a command that can fail. For a heartbeat file, the finding shows one",
	})
	ExecNeedsShell = row(Kind{
		ID: "exec-needs-shell", Severity: Error, Source: Manifest, Blind: true, CheckedByRun: true, Section: readByLint,
		Summary:   "The command needs a shell, and the kubelet runs none.",
		Detection: "A command line or a pipe is in the arguments, and the kubelet runs no shell",
		Remedy:    "Split the arguments, or use `sh -c`",
	})
	RestartBeforeUnready = row(Kind{
		ID: "restart-before-unready", Severity: Warning, Source: Manifest, Section: readByLint,
		Summary:   "Liveness restarts the container no later than readiness takes it out of service.",
		Detection: "Liveness sends the check of readiness, and trips no later",
		Remedy:    "Raise the threshold of liveness",
	})
	SingleMissRestarts = row(Kind{
		ID: "single-miss-restarts", Severity: Warning, Source: Manifest, Section: readByLint,
		Summary:   "One miss restarts the container.",
		Detection: "A liveness probe has `failureThreshold: 1`",
		Remedy:    "Allow 3 failures or more",
	})
	NoReadinessProbe = row(Kind{
		ID: "no-readiness-probe", Severity: Warning, Source: Manifest, Section: readByLint,
		Summary:   "A Service sends traffic to a container that has no readiness probe.",
		Detection: "A Service selects a workload, and the container with its target port has no readiness probe",
		Remedy:    "Add a readiness probe",
	})
	StartupBudget = row(Kind{
		ID: "startup-budget", Severity: Note, Source: Manifest, Section: readByLint,
		Summary:   "No startup probe protects the start.",
		Detection: "Liveness has no startup probe before it. The note gives the least time that the app gets",
		Remedy:    "Time the start with `run … -- COMMAND`",
	})
	DefaultTimeout = row(Kind{
		ID: "default-timeout", Severity: Note, Source: Manifest, Section: readByLint,
		Summary:   "The timeout is left at 1 s.",
		Detection: "`timeoutSeconds` is left at 1",
		Remedy:    "Measure it with `run`",
	})
	TimeoutExceedsPeriod = row(Kind{
		ID: "timeout-exceeds-period", Severity: Note, Source: Manifest, Section: readByLint,
		Summary:   "The timeout is longer than the period.",
		Detection: "Probes never overlap, so the timeout spaces them when the app hangs",
		Remedy:    "Check the time to notice a hang",
	})
)
