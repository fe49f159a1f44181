package fix_test

// layouts are the containers of a pod, before and after the advice; see sides.
var layouts = map[string]struct {
	advice []advice
	marked string
}{
	"stated value": {[]advice{timeout("liveness", 5)}, `
  - name: c # café
    livenessProbe:
<     'timeoutSeconds':   1   # too short?
>     'timeoutSeconds':   5   # too short?
      tcpSocket: {port: 80}
`},
	"empty and tagged values": {[]advice{timeout("ness", 5)}, `
  - livenessProbe:
<     timeoutSeconds: # none
>     timeoutSeconds: 5 # none
      tcpSocket: {port: 80}
    readinessProbe:
<     timeoutSeconds: !!int 010
>     timeoutSeconds: !!int 5
      tcpSocket: {port: 80}
`},
	"missing field": {[]advice{timeout("liveness", 5)}, `
  - livenessProbe:
    # odd comment
        exec:
          command:
          - |
            check
            # part of the script
>       timeoutSeconds: 5
    # about the name
    name: c
`},
	"text that keeps its blank lines": {[]advice{timeout("liveness", 5)}, `
  - livenessProbe:
>     timeoutSeconds: 5
      exec:
        command:
        - |+
          check
 
    name: c
`},
	"flow": {[]advice{timeout("ness", 5)}, `
< - {name: é, livenessProbe: { grpc: {port: 1} }, readinessProbe: {grpc: {port: 1}, timeoutSeconds: 2}}
> - {name: é, livenessProbe: { timeoutSeconds: 5, grpc: {port: 1} }, readinessProbe: {grpc: {port: 1}, timeoutSeconds: 5}}
`},
	"merge key": {[]advice{timeout("liveness", 5)}, `
  - readinessProbe: &probe
      grpc: {port: 1}
      timeoutSeconds: 2
    livenessProbe:
      <<: *probe
>     timeoutSeconds: 5
  - name: flow
<   livenessProbe: {<<: *probe, periodSeconds: 3}
>   livenessProbe: {<<: *probe, timeoutSeconds: 5, periodSeconds: 3}
`},
	"alias": {[]advice{timeout("liveness", 5)}, `
  - readinessProbe: &probe
      grpc: {port: 1}
<   livenessProbe: *probe # the same
>   livenessProbe: # the same
>     <<: *probe
>     timeoutSeconds: 5
< - {name: flow, livenessProbe: *probe}
> - {name: flow, livenessProbe: {<<: *probe, timeoutSeconds: 5}}
`},
	"anchor whose user must not change": {[]advice{timeout("readiness", 5)}, `
  - readinessProbe: &probe
      grpc: {port: 1}
>     timeoutSeconds: 5
    livenessProbe:
      <<: *probe
>     timeoutSeconds: 1
`},
	"anchor whose user changes alike": {[]advice{timeout("ness", 5)}, `
  - readinessProbe: &probe
      grpc: {port: 1}
>     timeoutSeconds: 5
    livenessProbe: *probe
`},
	"anchored number": {[]advice{timeout("readiness", 5)}, `
< - readinessProbe: {grpc: {port: 1}, timeoutSeconds: &t 2}
<   livenessProbe: {grpc: {port: 1}, timeoutSeconds: *t}
> - readinessProbe: {grpc: {port: 1}, timeoutSeconds: &t 5}
>   livenessProbe: {grpc: {port: 1}, timeoutSeconds: 2}
`},
	"containers that share a probe and its change": {[]advice{timeout("liveness", 5)}, `
  - &base
    name: a
    livenessProbe:
      grpc: {port: 1}
>     timeoutSeconds: 5
  - {<<: *base, name: b}
`},
	"startup probe": {[]advice{timeout("liveness", 5), startup("")}, `
  - name: c
    livenessProbe:
      httpGet: &get
        path: "/healthz"
        port: 80
        httpHeaders:
        - {name: Debug, value: 'on'}
>     timeoutSeconds: 5
>   startupProbe:
>     httpGet:
>       path: "/healthz"
>       port: 80
>       httpHeaders:
>       - {name: Debug, value: "on"}
>     periodSeconds: 10
>     failureThreshold: 30
`},
	"startup probe in a merging container": {[]advice{startup("b/liveness")}, `
  - &base {name: a, livenessProbe: {grpc: {port: 1}}}
  - <<: *base
    name: b
>   startupProbe:
>     grpc: {port: 1}
>     periodSeconds: 10
>     failureThreshold: 30
`},
}
