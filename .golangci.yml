version: "2"

run:
  build-tags: [e2e, cluster, compat]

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
      # Imports go one way: targets, prober, record, bench, advice, command.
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
        report:
          list-mode: lax
          files: ["**/report/**", "!$test"]
          allow:
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/report/internal
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: all that can be drawn is in the record
        advice:
          list-mode: lax
          files: ["**/internal/advice/*.go", "!$test"]
          allow:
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
            - github.com/probebench/probebench/internal/load
            - github.com/probebench/probebench/internal/selfwatch
            - github.com/probebench/probebench/prober
            - github.com/probebench/probebench/report
            - github.com/probebench/probebench/targets
          deny:
            - pkg: github.com/probebench/probebench
              desc: bench is handed its probers, its app and its judge
        only-the-command-wires:
          files: ["**/internal/**", "!$test"]
          deny:
            - pkg: github.com/probebench/probebench/internal/advice
              desc: only the command judges a record
            - pkg: github.com/probebench/probebench/internal/bench
              desc: only the command runs an experiment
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

issues:
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/probebench/probebench]
