apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  template:
    spec:
      containers:
        - name: web
          image: example/shop
          livenessProbe:
            httpGet:
              path: /healthz/
              port: 8000
