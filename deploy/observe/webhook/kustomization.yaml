apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

components:
  - ../../webhook

resources:
  - network-policy.yaml

patches:
  - target: {kind: Service, name: machine-config-server-admission}
    patch: |
      - {op: replace, path: /spec/selector/k8s-app, value: machine-config-server-observer}
  - target: {kind: ValidatingWebhookConfiguration}
    patch: |
      - {op: replace, path: /metadata/name, value: machine-config-server-observer}
      - {op: replace, path: /webhooks/0/clientConfig/service/namespace, value: openshift-machine-config-observer}
