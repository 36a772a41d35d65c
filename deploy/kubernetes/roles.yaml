# What differs between the roles. The rest is in every-role.yaml.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hometown-bucketer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: bucketer
  template:
    metadata:
      labels:
        app.kubernetes.io/component: bucketer
    spec:
      containers:
        - name: hometown
          args: [run, bucketer, --model, $(MODEL)]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hometown-elim
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: elim
  template:
    metadata:
      labels:
        app.kubernetes.io/component: elim
    spec:
      containers:
        - name: hometown
          args: [run, elim, --model, $(MODEL)]
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "2", memory: 6Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hometown-olim
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: olim
  template:
    metadata:
      labels:
        app.kubernetes.io/component: olim
    spec:
      containers:
        - name: hometown
          args: [run, olim, --model, $(MODEL)]
          resources:
            requests: {cpu: 500m, memory: 3Gi}
            # One copy must be able to recover a full period alone; docs/speed.md has its peak.
            limits: {cpu: "2", memory: 10Gi}
