apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 10-master-core
  labels:
    machineconfiguration.openshift.io/role: master
spec:
  config:
    ignition:
      version: 3.4.0
    passwd:
      users:
        - name: core
          sshAuthorizedKeys:
            - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExampleExampleExampleExampleExampleExample admin@example.com
    storage:
      files:
        - path: /etc/motd
          mode: 0644
          contents:
            source: data:,This%20master%20is%20managed%20by%20the%20Machine%20Config%20Operator.%0A
    systemd:
      units:
        - name: kubelet.service
          enabled: true
          contents: |
            [Unit]
            Description=Kubernetes Kubelet
            After=crio.service

            [Service]
            ExecStart=/usr/bin/kubelet --node-labels=node-role.kubernetes.io/master
            Restart=always

            [Install]
            WantedBy=multi-user.target
