# OpenShift ships a Service named machine-config-server, for the config ports, and reverts changes to it.
apiVersion: v1
kind: Service
metadata:
  name: machine-config-server-metrics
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
