# The operator reverts the stock ClusterRole, so these have a name and an account of their own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-config-server-replacement
  namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-server-replacement
rules:
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs]
    verbs: [get, list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools, controllerconfigs, machineosconfigs, machineosbuilds]
    verbs: [list, watch]
  # The hosts of the cluster's own registry. Its namespace may not exist, so a Role there would not always apply.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list]
  # Holds and kubelet skew.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # The running release.
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    resourceNames: [version]
    verbs: [list, watch]
  # Whether the Machine Config Operator allows an upgrade, and the boot image that it has on record.
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [machine-config]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [machineconfigurations]
    resourceNames: [cluster]
    verbs: [list, watch]
  # What the operator of a later release will block an upgrade for.
  - apiGroups: [config.openshift.io]
    resources: [nodes]
    resourceNames: [cluster]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterimagepolicies]
    resourceNames: [openshift]
    verbs: [list, watch]
  # --metrics-auth. A review is a question, and stores nothing.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # --cluster-operator.
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    resourceNames: [machine-config-server]
    verbs: [get, list, watch, update]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators/status]
    resourceNames: [machine-config-server]
    verbs: [update]
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [hostnetwork-v2]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-server-replacement
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: machine-config-server-replacement
subjects:
  - kind: ServiceAccount
    name: machine-config-server-replacement
    namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-config-server-replacement
  namespace: openshift-machine-config-operator
rules:
  # The API server's current CA.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeconfig-data]
    verbs: [list, watch]
  # Whether a stock server runs, and the requests in its log.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The CAs that pointer configs must hold. The Secret of the serving certificate holds its key too, so it is not read.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [machine-config-server-ca]
    verbs: [list, watch]
  # The usage record.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [machine-config-server-usage]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-config-server-replacement
  namespace: openshift-machine-config-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machine-config-server-replacement
subjects:
  - kind: ServiceAccount
    name: machine-config-server-replacement
    namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machine-config-server-replacement
  namespace: openshift-machine-api
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machinesets, controlplanemachinesets, machines]
    verbs: [list, watch]
  - apiGroups: [metal3.io]
    resources: [baremetalhosts]
    verbs: [list, watch]
  # The pointer configs. This namespace also holds cloud credentials, so add other user-data Secrets by name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [worker-user-data, worker-user-data-managed, master-user-data, master-user-data-managed]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-config-server-replacement
  namespace: openshift-machine-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machine-config-server-replacement
subjects:
  - kind: ServiceAccount
    name: machine-config-server-replacement
    namespace: openshift-machine-config-operator
