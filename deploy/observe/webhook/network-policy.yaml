# The API server calls from the host network, which a NetworkPolicy cannot name on every network plugin.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machine-config-server-admission
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 9627}
