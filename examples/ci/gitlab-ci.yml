probes:
  image: golang:1.26
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - go -C tools/probebench build -o "$PWD/bin/" ./cmd/probebench
    - bin/probebench run --config probebench.yaml --save probes.xml --save probes.html
  artifacts:
    when: always
    paths: [probes.html]
    reports:
      junit: probes.xml
