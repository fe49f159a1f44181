version: 1
filename: deploy.yaml  # the probes, as they will be deployed
command: [./server]    # starts the app
load: /orders          # a route that does real work
concurrency: 4
duration: 10s          # keeps this example short
load-header:
  Authorization: Bearer ${ORDERS_TOKEN}
