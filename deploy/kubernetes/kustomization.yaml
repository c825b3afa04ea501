# A farm of three daemons on three NATS servers. docs/install.md says which two Secrets it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nats.yaml, oned.yaml]
# A change to these files restarts the pods.
configMapGenerator:
  - {name: oned, files: [oned.cfg]}
  - {name: oned-nats, files: [nats.conf]}
images:
  # Name the registry that you have pushed the Dockerfile's image to.
  - {name: oned, newName: registry.example.com/oned, newTag: 0.1.0}
