# The OpenShift console shows each ConfigMap with this label, in this namespace, under Observe > Dashboards.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openshift-config-managed
configMapGenerator:
  - name: dashboard-machine-config-server
    files:
      - machine-config-server.json
    options:
      disableNameSuffixHash: true
      labels:
        console.openshift.io/dashboard: "true"
