apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - webhook.yaml

patches:
  - target: {kind: DaemonSet|Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --admission-port=9627
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: {name: admission, containerPort: 9627}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: admission-certs, mountPath: /etc/ssl/mcs-admission, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: admission-certs, secret: {secretName: machine-config-server-admission-tls}}
