# A small dump of a cluster in which someone has edited a file on a node. Try `why` and `history worker` with it.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: worker, uid: pool-1}
spec:
  configuration: {name: rendered-worker-c3}
  machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: worker}}
  nodeSelector: {matchLabels: {node-role.kubernetes.io/worker: ""}}
status:
  configuration: {name: rendered-worker-b2}
  machineCount: 2
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 50-chrony, uid: config-1, labels: {machineconfiguration.openshift.io/role: worker}}
spec:
  config:
    ignition: {version: 3.4.0}
    storage: {files: [{path: /etc/chrony.conf, mode: 420, overwrite: true, contents: {source: "data:,pool%20b.example.com%0A"}}]}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 60-no-smt, uid: config-2, labels: {machineconfiguration.openshift.io/role: worker}}
spec:
  kernelArguments: [nosmt]
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: rendered-worker-a1, uid: rendered-1, creationTimestamp: "2026-03-02T09:00:00Z"}
spec:
  config:
    ignition: {version: 3.4.0}
    storage: {files: [{path: /etc/chrony.conf, mode: 420, overwrite: true, contents: {source: "data:,pool%20a.example.com%0A"}}]}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: rendered-worker-b2, uid: rendered-2, creationTimestamp: "2026-05-11T14:30:00Z"}
spec:
  config:
    ignition: {version: 3.4.0}
    storage: {files: [{path: /etc/chrony.conf, mode: 420, overwrite: true, contents: {source: "data:,pool%20b.example.com%0A"}}]}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: rendered-worker-c3, uid: rendered-3, creationTimestamp: "2026-06-01T02:10:00Z"}
spec:
  kernelArguments: [nosmt]
  config:
    ignition: {version: 3.4.0}
    storage: {files: [{path: /etc/chrony.conf, mode: 420, overwrite: true, contents: {source: "data:,pool%20b.example.com%0A"}}]}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-0
  labels: {node-role.kubernetes.io/worker: ""}
  annotations:
    machineconfiguration.openshift.io/currentConfig: rendered-worker-b2
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-c3
    machineconfiguration.openshift.io/state: Degraded
    machineconfiguration.openshift.io/reason: 'unexpected on-disk state validating against rendered-worker-b2: content mismatch for file "/etc/chrony.conf"'
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels: {node-role.kubernetes.io/worker: ""}
  annotations:
    machineconfiguration.openshift.io/currentConfig: rendered-worker-b2
    machineconfiguration.openshift.io/desiredConfig: rendered-worker-b2
    machineconfiguration.openshift.io/state: Done
status:
  conditions: [{type: Ready, status: "True"}]
