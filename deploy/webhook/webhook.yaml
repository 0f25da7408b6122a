# OpenShift's service CA issues the certificate and fills in caBundle.
apiVersion: v1
kind: Service
metadata:
  name: machine-config-server-admission
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: machine-config-server-admission-tls
spec:
  selector:
    k8s-app: machine-config-server
  ports:
    - {name: admission, port: 443, targetPort: 9627}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: machine-config-server
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  - name: machineconfigs.machine-config-server.openshift.io
    # A server that is down must not keep anyone from changing a MachineConfig.
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: machine-config-server-admission
        namespace: openshift-machine-config-operator
        path: /validate
    rules:
      - apiGroups: [machineconfiguration.openshift.io]
        apiVersions: [v1]
        resources: [machineconfigs]
        operations: [CREATE, UPDATE]
    # Denying what the operator renders or generates would stall a pool.
    matchConditions:
      - name: not-the-operator
        expression: "!request.userInfo.username.startsWith('system:serviceaccount:openshift-machine-config-operator:')"
