resources: [../base]
namespace: shop
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/livenessProbe/httpGet/httpHeaders
        value: [{name: Host, value: localhost}]
