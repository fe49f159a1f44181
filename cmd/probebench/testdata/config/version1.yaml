# Every later release must read this file and do the same with it. Never edit it.
version: 1
filename: [deploy.yaml]
targets: [deploy/orders]
namespace: shop
container: api
role: liveness
address: 127.0.0.1
port-map:
  8080: 18080
pod-ip: orders.test
kubelet-version: 1.30
local-exec: no
probe-header:
  X-Probe: yes
timeout-seconds: 2
period-seconds: 5
failure-threshold: 4
success-threshold: 1
initial-delay-seconds: 3

load:
  - 3=/orders
  - /search?q=tea
rate: 50
concurrency: 20
find-limit: false
load-method: POST
load-header:
  - Authorization: Bearer ${ORDERS_TOKEN}
  - "Content-Type: application/json"
load-body: "@order.json"
load-timeout: 10s
load-protocol: http1
load-new-connections: on

command: [./server, --port, 18080]
duration: 1m
idle: 2s
warmup: 0
recovery: 3s
wait-ready: 90s
sample-rate: 2.5
starts: 2

max-miss-rate: 0.5%
headroom: 2
detect-within: 45s
ignore:
  default-timeout: The check does no I/O.
output: markdown
save: [run.json, run.html]
