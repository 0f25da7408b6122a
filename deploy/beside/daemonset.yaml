# The label and the container's name differ from the stock ones, which the stock Service and keepalived look for.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: machine-config-server-beside
spec:
  selector:
    matchLabels:
      k8s-app: machine-config-server-beside
  template:
    metadata:
      labels:
        k8s-app: machine-config-server-beside
      annotations:
        # The older `hostnetwork` admits no seccomp profile.
        openshift.io/required-scc: hostnetwork-v2
        target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
    spec:
      serviceAccountName: machine-config-server-beside
      hostNetwork: true
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      priorityClassName: system-cluster-critical
      nodeSelector:
        node-role.kubernetes.io/master: ""
      tolerations:
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/etcd, operator: Exists, effect: NoSchedule}
      containers:
        - name: beside
          image: machine-config-server
          command: [/usr/bin/machine-config-server]
          args:
            - start
            - --apiserver-url=$(APISERVER_URL)
            - --secure-port=9623
            # OpenShift blocks only the stock ports, so every pod can reach this one. A token is a must, and so is TLS.
            - --token-file=/etc/mcs/tokens/tokens
            - --insecure-port=off
            - --metrics-port=9628
            - --policy=/etc/mcs/policy/policy.yaml
            - --cluster-operator
            - --metrics-auth
            - --metrics-cert=/etc/ssl/mcs-metrics/tls.crt
            - --metrics-key=/etc/ssl/mcs-metrics/tls.key
          envFrom:
            - configMapRef:
                name: machine-config-server-beside-settings
          ports:
            - {name: https, containerPort: 9623}
            - {name: metrics, containerPort: 9628}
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
              cpu: 40m
              memory: 128Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: certs, mountPath: /etc/ssl/mcs, readOnly: true}
            - {name: node-bootstrap-token, mountPath: /etc/mcs/bootstrap-token, readOnly: true}
            - {name: tokens, mountPath: /etc/mcs/tokens, readOnly: true}
            - {name: policy, mountPath: /etc/mcs/policy, readOnly: true}
            - {name: metrics-certs, mountPath: /etc/ssl/mcs-metrics, readOnly: true}
      volumes:
        - name: certs
          secret:
            secretName: machine-config-server-tls
        - name: node-bootstrap-token
          secret:
            secretName: node-bootstrapper-token
        - name: tokens
          secret:
            secretName: machine-config-server-beside-tokens
        - name: policy
          configMap:
            name: machine-config-server-beside-policy
        - name: metrics-certs
          secret:
            secretName: machine-config-server-beside-metrics-tls
