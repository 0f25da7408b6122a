apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

components:
  - ../../webhook

# Names and a host port of its own, so that it can run while the replacement does.
patches:
  - target: {kind: Service, name: machine-config-server-admission}
    patch: |
      - {op: replace, path: /metadata/name, value: machine-config-server-beside-admission}
      - {op: replace, path: /spec/selector/k8s-app, value: machine-config-server-beside}
      - {op: replace, path: /spec/ports/0/targetPort, value: 9629}
      - op: replace
        path: /metadata/annotations/service.beta.openshift.io~1serving-cert-secret-name
        value: machine-config-server-beside-admission-tls
  - target: {kind: ValidatingWebhookConfiguration}
    patch: |
      - {op: replace, path: /metadata/name, value: machine-config-server-beside}
      - {op: replace, path: /webhooks/0/clientConfig/service/name, value: machine-config-server-beside-admission}
  - target: {kind: DaemonSet}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/11, value: --admission-port=9627}
      - {op: replace, path: /spec/template/spec/containers/0/args/11, value: --admission-port=9629}
      - {op: test, path: /spec/template/spec/containers/0/ports/2/name, value: admission}
      - {op: replace, path: /spec/template/spec/containers/0/ports/2/containerPort, value: 9629}
      - {op: test, path: /spec/template/spec/volumes/5/name, value: admission-certs}
      - op: replace
        path: /spec/template/spec/volumes/5/secret/secretName
        value: machine-config-server-beside-admission-tls
