apiVersion: apps/v1
kind: Deployment
metadata:
  name: admin
spec:
  selector:
    matchLabels:
      app: admin
  template:
    metadata:
      labels:
        app: admin
    spec:
      containers:
        - name: web
          image: example/admin:1.0
          readinessProbe:
            httpGet:
              path: /healthz
              port: 8080
