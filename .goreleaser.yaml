# test/release/run builds a snapshot from this file and tries it out.
version: 2
project_name: probebench

builds:
  - main: ./cmd/probebench
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README*, docs/*, schema/*.json]

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    section: admin
    maintainer: The probebench authors
    license: Apache-2.0
    description: |-
      Measure Kubernetes probes under load
      probebench sends the kubelet's own probe requests to an app under load, says
      what the kubelet would do with the answers, and recommends probe settings.
    contents:
      - { type: symlink, src: probebench, dst: /usr/bin/kubectl-probebench }
      - { type: symlink, src: probebench, dst: /usr/bin/kubectl_complete-probebench }
      - { src: LICENSE, dst: /usr/share/doc/probebench/copyright }

krews:
  - name: probebench
    homepage: https://github.com/probebench/probebench
    short_description: Measure probes under load and recommend settings
    description: |
      Sends the kubelet's own probe requests to an app under load, says what the
      kubelet would do with the answers, and recommends probe settings.
    # The manifest is left in dist/krew, for a pull request to the index.
    skip_upload: true

release:
  github: { owner: probebench, name: probebench }
  draft: true
