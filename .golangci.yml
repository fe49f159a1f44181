version: "2"

run:
  build-tags: [e2e, cluster]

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
      rules:
        client-go-stays-in-cluster:
          files: ["!**/internal/cluster/**", "!**/test/**"]
          deny:
            - pkg: k8s.io/client-go
              desc: only internal/cluster talks to a cluster
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/probebench/probebench]
