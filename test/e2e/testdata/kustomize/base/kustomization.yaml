resources: [deploy.yaml]
