# The build translates this once. See bundle.js.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-sample
  labels: {machineconfiguration.openshift.io/role: "worker"}
spec:
  config:
    ignition:
      version: 2.2.0
    storage:
      files:
        - filesystem: root
          path: /etc/motd
          mode: 0644
          contents:
            source: data:,hello
    systemd:
      units:
        - name: sample.service
          enable: true
          contents: |
            [Install]
            WantedBy=multi-user.target
