apiVersion: apps/v1
kind: Deployment
metadata:
  name: consumer
spec:
  selector:
    matchLabels:
      app: consumer
  template:
    metadata:
      labels:
        app: consumer
    spec:
      containers:
        - name: worker
          image: example/consumer:1.0
          livenessProbe:
            exec:
              command: [cat, "FILE"]
            initialDelaySeconds: 3
            periodSeconds: 1
