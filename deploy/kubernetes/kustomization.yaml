# The three roles and a monthly refit. Kafka, Redis, the image and the model's volume are yours to
# supply; see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - roles.yaml
  - refit.yaml

patches:
  - path: every-role.yaml
    target:
      kind: Deployment

labels:
  - pairs:
      app.kubernetes.io/name: hometown
    includeSelectors: true

images:
  - name: hometown
    newTag: 0.2.0

# A change here renames the ConfigMap, which restarts the pods one by one.
configMapGenerator:
  - name: hometown
    literals:
      - HOMETOWN_KAFKA=kafka:9092
      - HOMETOWN_REDIS=redis://redis:6379
      - HOMETOWN_TOPIC=posts
      - MODEL=/models/current
