apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        - name: web
          image: example/orders:1.0
          readinessProbe:
            httpGet:
              path: /healthz
              port: 8080
            periodSeconds: 2
