apiVersion: apps/v1
kind: Deployment
metadata:
  name: machine-config-server-observer
spec:
  replicas: 1
  selector:
    matchLabels:
      k8s-app: machine-config-server-observer
  template:
    metadata:
      labels:
        k8s-app: machine-config-server-observer
      annotations:
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: machine-config-server-observer
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: observer
          image: machine-config-server
          command: [/usr/bin/machine-config-server]
          args:
            - observe
            - --policy=/etc/mcs/policy/policy.yaml
            - --cluster-operator
            - --metrics-auth
            - --metrics-cert=/etc/ssl/mcs-metrics/tls.crt
            - --metrics-key=/etc/ssl/mcs-metrics/tls.key
          ports:
            - {name: metrics, containerPort: 9626}
          startupProbe:
            httpGet: {path: /healthz, port: metrics, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          # Measured at rest. See docs/performance.md.
          resources:
            requests:
              cpu: 30m
              memory: 160Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: policy, mountPath: /etc/mcs/policy, readOnly: true}
            - {name: metrics-certs, mountPath: /etc/ssl/mcs-metrics, readOnly: true}
      volumes:
        - name: policy
          configMap:
            name: machine-config-server-policy
        - name: metrics-certs
          secret:
            secretName: machine-config-server-metrics-tls
