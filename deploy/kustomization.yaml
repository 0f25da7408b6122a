# Replaces the stock server. Set the image and APISERVER_URL, then: oc apply -k deploy
# The Machine Config Operator reverts the DaemonSet unless it is told not to. See docs/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - rbac.yaml
  - daemonset.yaml
  - monitoring.yaml
  - rules
  - cluster-operator

# Uncomment to validate MachineConfigs as they are applied.
# components: [webhook]

# The `namespace` field would also move the Role that belongs in openshift-machine-api.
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
  - name: machine-config-server-settings
    literals:
      - APISERVER_URL=https://api-int.cluster.example.com:6443
  # Its name stays the same, so a change reaches the running pods.
  - name: machine-config-server-policy
    files: [policy.yaml]
    options:
      disableNameSuffixHash: true
