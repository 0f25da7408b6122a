# OpenShift ships a Service named machine-config-server, for the config ports, and reverts changes to it.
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
    k8s-app: machine-config-server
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
        serverName: machine-config-server-metrics.openshift-machine-config-operator.svc
