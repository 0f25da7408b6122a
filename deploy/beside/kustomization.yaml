# Serves on port 9623, beside the stock server. Create the Secret with the token (see docs/cluster.md), set the image
# and APISERVER_URL, then: oc apply -k deploy/beside
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - rbac.yaml
  - daemonset.yaml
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
    metadata: {name: default-namespace, namespace: openshift-machine-config-operator}
    unsetOnly: true

images:
  - name: machine-config-server
    newName: registry.example.com/machine-config-server
    newTag: 1.3.0

configMapGenerator:
  # Copy it from the arguments of the stock DaemonSet. A change restarts the pods.
  - name: machine-config-server-beside-settings
    literals:
      - APISERVER_URL=https://api-int.cluster.example.com:6443
  # Its name stays the same, so a change reaches the running pods.
  - name: machine-config-server-beside-policy
    files: [policy.yaml]
    options:
      disableNameSuffixHash: true

# The replacement in deploy/ has its rules in this namespace too.
patches:
  - target: {kind: PrometheusRule}
    patch: |
      - {op: replace, path: /metadata/name, value: machine-config-server-beside}
