apiVersion: v1
data:
  load-body: eyJpZCI6IDF9
  run.json: eyJmbGFncyI6W3sibmFtZSI6InByb2JlLWhlYWRlciIsInZhbHVlIjoiVG9rZW46IGh1c2gifSx7Im5hbWUiOiJsb2FkIiwidmFsdWUiOiIzPS9vcmRlcnM/a2V5PWh1c2gifSx7Im5hbWUiOiJsb2FkLWhlYWRlciIsInZhbHVlIjoiVG9rZW46IGh1c2gifV0sInByb2JlcyI6W3siU291cmNlIjp7IkZpbGUiOiJkZXBsb3kueWFtbCIsIkxpbmUiOjl9LCJOYW1lc3BhY2UiOiIiLCJLaW5kIjoiRGVwbG95bWVudCIsIldvcmtsb2FkIjoib3JkZXJzIiwiQ29udGFpbmVyIjp7Ik5hbWUiOiJhcGkiLCJTaWRlY2FyIjpmYWxzZSwiQ1BVTGltaXQiOiIiLCJLbm93c1BvZElQIjpmYWxzZSwiUm9sZXMiOlsibGl2ZW5lc3MiLCJyZWFkaW5lc3MiXX0sIlJvbGUiOiJsaXZlbmVzcyIsIlJlcXVlc3QiOnsiSGFuZGxlciI6Imh0dHBHZXQiLCJIb3N0IjoiIiwiUG9ydCI6ODA4MCwiUG9ydE5hbWUiOiIiLCJUTFMiOmZhbHNlLCJIMkMiOmZhbHNlLCJQYXRoIjoiL2hlYWx0aHoiLCJIZWFkZXJzIjpudWxsLCJTZXJ2aWNlIjoiIiwiQ29tbWFuZCI6bnVsbCwiRW52IjpudWxsfSwiU2V0dGluZ3MiOnsiaW5pdGlhbERlbGF5U2Vjb25kcyI6MCwicGVyaW9kU2Vjb25kcyI6MTAsInRpbWVvdXRTZWNvbmRzIjoxLCJzdWNjZXNzVGhyZXNob2xkIjoxLCJmYWlsdXJlVGhyZXNob2xkIjozfSwiVGltZW91dERlZmF1bHRlZCI6dHJ1ZSwiUHJvYmxlbXMiOm51bGx9LHsiU291cmNlIjp7IkZpbGUiOiJkZXBsb3kueWFtbCIsIkxpbmUiOjEwfSwiTmFtZXNwYWNlIjoiIiwiS2luZCI6IkRlcGxveW1lbnQiLCJXb3JrbG9hZCI6Im9yZGVycyIsIkNvbnRhaW5lciI6eyJOYW1lIjoiYXBpIiwiU2lkZWNhciI6ZmFsc2UsIkNQVUxpbWl0IjoiIiwiS25vd3NQb2RJUCI6ZmFsc2UsIlJvbGVzIjpbImxpdmVuZXNzIiwicmVhZGluZXNzIl19LCJSb2xlIjoicmVhZGluZXNzIiwiUmVxdWVzdCI6eyJIYW5kbGVyIjoiaHR0cEdldCIsIkhvc3QiOiIiLCJQb3J0Ijo4MDgwLCJQb3J0TmFtZSI6IiIsIlRMUyI6ZmFsc2UsIkgyQyI6ZmFsc2UsIlBhdGgiOiIvcmVhZHkiLCJIZWFkZXJzIjpudWxsLCJTZXJ2aWNlIjoiIiwiQ29tbWFuZCI6bnVsbCwiRW52IjpudWxsfSwiU2V0dGluZ3MiOnsiaW5pdGlhbERlbGF5U2Vjb25kcyI6MCwicGVyaW9kU2Vjb25kcyI6MTAsInRpbWVvdXRTZWNvbmRzIjoxLCJzdWNjZXNzVGhyZXNob2xkIjoxLCJmYWlsdXJlVGhyZXNob2xkIjozfSwiVGltZW91dERlZmF1bHRlZCI6dHJ1ZSwiUHJvYmxlbXMiOm51bGx9XX0=
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: probebench
  name: probebench-orders
  namespace: shop
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/managed-by: probebench
  name: probebench-orders
  namespace: shop
spec:
  activeDeadlineSeconds: 617
  backoffLimit: 0
  template:
    metadata:
      annotations:
        consul.hashicorp.com/connect-inject: "false"
        kuma.io/sidecar-injection: disabled
        linkerd.io/inject: disabled
        sidecar.istio.io/inject: "false"
      labels:
        app.kubernetes.io/managed-by: probebench
        probebench/role: prober
        sidecar.istio.io/inject: "false"
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - run
        - --namespace=shop
        - --role=liveness
        - --address=orders.invalid
        - --load=/cart
        - --rate=50
        - --load-body=@/run/probebench/load-body
        - --duration=7s
        - --ignore=thin-margin=known
        - --output=markdown
        - --job-name=probebench-orders
        - --job-secret=/run/probebench/run.json
        image: probebench:test
        imagePullPolicy: IfNotPresent
        name: probebench
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 200m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /run/probebench
          name: files
          readOnly: true
      nodeSelector:
        kubernetes.io/os: linux
      restartPolicy: Never
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 60
      volumes:
      - name: files
        secret:
          secretName: probebench-orders
  ttlSecondsAfterFinished: 3600
