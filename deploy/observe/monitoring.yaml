apiVersion: v1
kind: Service
metadata:
  name: machine-config-server-metrics
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: machine-config-server-metrics-tls
  labels:
    app.kubernetes.io/name: machine-config-server
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    k8s-app: machine-config-server-observer
  ports:
    - {name: metrics, port: 9626}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: machine-config-server
spec:
  # The alerts expect job="machine-config-server".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: machine-config-server
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: 30s
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
        serverName: machine-config-server-metrics.openshift-machine-config-observer.svc
---
# The cluster's Prometheus finds its targets in a namespace only if it is allowed to.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: prometheus-k8s
rules:
  - apiGroups: [""]
    resources: [services, endpoints, pods]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: prometheus-k8s
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: prometheus-k8s
subjects:
  - kind: ServiceAccount
    name: prometheus-k8s
    namespace: openshift-monitoring
