# Written years ago, in spec 2. It is served in either spec all the same.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-worker-chrony
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: 2.2.0
    storage:
      files:
        - filesystem: root
          path: /etc/chrony.conf
          mode: 0644
          contents:
            source: data:,pool%20ntp.example.com%20iburst%0Amakestep%201.0%203%0Artcsync%0A
    systemd:
      units:
        - name: chronyd.service
          enable: true
