# One machine with its own hostname and static address. It has no role label, so the operator ignores it.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: host-worker-0
  labels:
    machine-config-server/host: worker-0
  annotations:
    machine-config-server/macs: 52:54:00:aa:00:10
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/hostname
          mode: 0644
          contents:
            source: data:,worker-0.example.com%0A
        - path: /etc/NetworkManager/system-connections/eno1.nmconnection
          mode: 0600
          contents:
            source: data:,%5Bconnection%5D%0Aid%3Deno1%0Atype%3Dethernet%0Ainterface-name%3Deno1%0A%0A%5Bipv4%5D%0Amethod%3Dmanual%0Aaddress1%3D192.0.2.10%2F24%2C192.0.2.1%0Adns%3D192.0.2.53%0A
