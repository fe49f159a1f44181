# The shop's API, with a proxy as its sidecar.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  template:
    spec:
      initContainers:
        - name: migrate
        - name: proxy
          restartPolicy: Always
          startupProbe:
            grpc: {port: 9000, service: proxy, mode: TLS}
            failureThreshold: 30
      containers:
        - name: web
          ports:
            - {name: http, containerPort: 8080}
          resources:
            limits: {cpu: 0.5}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          readinessProbe: &ready
            httpGet:
              path: /healthz?café=1
              port: http
              protocol: HTTP2
              httpHeaders:
                - {name: Host, value: shop.example}
            periodSeconds: 5
          livenessProbe:
            <<: *ready
            timeoutSeconds: 2
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: job
              env:
                - {name: FILE, value: old}
                - {name: FILE, value: /tmp/beat}
              livenessProbe:
                exec:
                  command: [check, $(FILE)]
                timeoutSeconds: 0
