apiVersion: v1
kind: Namespace
metadata:
  name: openshift-machine-config-observer
  labels:
    openshift.io/cluster-monitoring: "true"
    pod-security.kubernetes.io/enforce: restricted
---
# Only the cluster's monitoring may connect. `oc port-forward` still works.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-config-server-metrics
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: openshift-monitoring
      ports:
        - {protocol: TCP, port: 9626}
