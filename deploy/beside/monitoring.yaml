apiVersion: v1
kind: Service
metadata:
  name: machine-config-server-beside-metrics
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: machine-config-server-beside-metrics-tls
  labels:
    app.kubernetes.io/name: machine-config-server
    app.kubernetes.io/component: beside-metrics
spec:
  clusterIP: None
  selector:
    k8s-app: machine-config-server-beside
  ports:
    - {name: metrics, port: 9628}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: machine-config-server-beside
spec:
  # The alerts expect job="machine-config-server".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: machine-config-server
      app.kubernetes.io/component: beside-metrics
  endpoints:
    - port: metrics
      interval: 30s
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
        serverName: machine-config-server-beside-metrics.openshift-machine-config-operator.svc
