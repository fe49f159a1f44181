version: "2"

run:
  build-tags: [e2e, cluster, compat, truth]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 25
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports go one way: targets, prober, kubelet and findings, report, bench and advice, site, experiment, command.
      rules:
        targets:
          list-mode: lax
          files: ["**/targets/*.go", "!$test"]
          allow:
            - github.com/probebench/probebench/internal/manifest
          deny:
            - pkg: github.com/probebench/probebench
              desc: targets come first
        prober:
          list-mode: lax
          files: ["**/prober/*.go", "!$test"]
          allow:
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: a prober knows only its request
        kubelet:
          list-mode: lax
          files: ["**/internal/kubelet/*.go", "!$test"]
          allow:
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: the model of the kubelet knows no record
        findings:
          list-mode: lax
          files: ["**/internal/findings/*.go", "!$test"]
          deny:
            - pkg: github.com/probebench/probebench
              desc: every part may read the table
        report:
          list-mode: lax
          files: ["**/report/**", "!$test"]
          allow:
            - github.com/probebench/probebench/internal/findings
            - github.com/probebench/probebench/internal/kubelet
            - github.com/probebench/probebench/internal/words
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/report/internal
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: all that can be drawn is in the record
        advice:
          list-mode: lax
          files: ["**/internal/advice/*.go", "**/internal/audit/*.go", "!$test"]
          allow:
            - github.com/probebench/probebench/internal/audit
            - github.com/probebench/probebench/internal/findings
            - github.com/probebench/probebench/internal/kubelet
            - github.com/probebench/probebench/internal/words
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/report
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: advice reads only the record
            - pkg: os
              desc: advice does no I/O
            - pkg: sync
              desc: advice runs on one goroutine
        bench:
          list-mode: lax
          files: ["**/internal/bench/*.go", "!$test"]
          allow:
            - github.com/probebench/probebench/internal/address
            - github.com/probebench/probebench/internal/kubelet
            - github.com/probebench/probebench/internal/load
            - github.com/probebench/probebench/internal/selfwatch
            - github.com/probebench/probebench/internal/words
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/report
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: bench is handed its probers, its app and its judge
        only-the-experiment-judges:
          files: ["!**/internal/experiment/*.go", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/probebench/probebench/internal/advice
              desc: only the experiment judges a record
        only-the-experiment-and-its-site-plan:
          files: ["!**/internal/experiment/*.go", "!**/internal/site/*.go", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/probebench/probebench/internal/bench
              desc: fill an experiment.Spec instead
        client-go-stays-in-cluster:
          files: ["!**/internal/cluster/**", "!**/test/**"]
          deny:
            - pkg: k8s.io/client-go
              desc: only internal/cluster talks to a cluster
  exclusions:
    presets: [std-error-handling]
    rules:
      # These run subtests, which thelper takes for helpers.
      - linters: [thelper]
        source: '^\s*(in|inBubble)\(t, '
      # The Stage interface sets the result of these methods, which unparam does not see since they are unexported.
      - linters: [unparam]
        source: '^func \(stage \w+\) run\('

issues:
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/probebench/probebench]
