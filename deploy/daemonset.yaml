# It has the name and selector of the stock DaemonSet and takes its place, since both need the same host ports.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: machine-config-server
spec:
  selector:
    matchLabels:
      k8s-app: machine-config-server
  template:
    metadata:
      labels:
        k8s-app: machine-config-server
      annotations:
        # The older `hostnetwork` admits no seccomp profile.
        openshift.io/required-scc: hostnetwork-v2
        target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
    spec:
      serviceAccountName: machine-config-server-replacement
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
        - name: machine-config-server
          image: machine-config-server
          command: [/usr/bin/machine-config-server]
          args:
            - start
            - --apiserver-url=$(APISERVER_URL)
            - --policy=/etc/mcs/policy/policy.yaml
            - --cluster-operator
            - --metrics-auth
            - --metrics-cert=/etc/ssl/mcs-metrics/tls.crt
            - --metrics-key=/etc/ssl/mcs-metrics/tls.key
          envFrom:
            - configMapRef:
                name: machine-config-server-settings
          ports:
            - {name: https, containerPort: 22623}
            - {name: http, containerPort: 22624}
            - {name: metrics, containerPort: 9626}
          # OpenShift blocks the config ports inside the cluster, so probes use the metrics port.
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
            - {name: policy, mountPath: /etc/mcs/policy, readOnly: true}
            - {name: metrics-certs, mountPath: /etc/ssl/mcs-metrics, readOnly: true}
      volumes:
        - name: certs
          secret:
            secretName: machine-config-server-tls
        - name: node-bootstrap-token
          secret:
            secretName: node-bootstrapper-token
        - name: policy
          configMap:
            name: machine-config-server-policy
        - name: metrics-certs
          secret:
            secretName: machine-config-server-metrics-tls
