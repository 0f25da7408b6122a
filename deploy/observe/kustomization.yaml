# Follows the stock server's logs, and serves no configs. Set the image, then: oc apply -k deploy/observe
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - monitoring.yaml
  - ../rules
  - ../cluster-operator

# Uncomment to validate MachineConfigs as they are applied.
# components: [webhook]

# The `namespace` field would also move the Roles that belong in other namespaces.
transformers:
  - |-
    apiVersion: builtin
    kind: NamespaceTransformer
    metadata: {name: default-namespace, namespace: openshift-machine-config-observer}
    unsetOnly: true

images:
  - name: machine-config-server
    newName: registry.example.com/machine-config-server
    newTag: 1.3.0

configMapGenerator:
  # Its name stays the same, so a change reaches the running pods.
  - name: machine-config-server-policy
    files: [policy.yaml]
    options:
      disableNameSuffixHash: true

patches:
  - target: {kind: PrometheusRule}
    patch: |
      - {op: replace, path: /metadata/namespace, value: openshift-machine-config-observer}
