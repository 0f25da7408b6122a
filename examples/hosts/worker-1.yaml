# A machine with two network cards. It is found by either address.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: host-worker-1
  labels:
    machine-config-server/host: worker-1
  annotations:
    machine-config-server/macs: 52:54:00:aa:00:11, 52:54:00:bb:00:11
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/hostname
          mode: 0644
          contents:
            source: data:,worker-1.example.com%0A
        - path: /etc/NetworkManager/system-connections/eno1.nmconnection
          mode: 0600
          contents:
            source: data:,%5Bconnection%5D%0Aid%3Deno1%0Atype%3Dethernet%0Ainterface-name%3Deno1%0A%0A%5Bipv4%5D%0Amethod%3Dmanual%0Aaddress1%3D192.0.2.11%2F24%2C192.0.2.1%0Adns%3D192.0.2.53%0A
