apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 60-infra-tuning
  labels:
    machineconfiguration.openshift.io/role: infra
spec:
  kernelArguments:
    - transparent_hugepage=never
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        # Gzipped, as Butane writes it. Spec 2 Ignition cannot unpack a data URL, so it gets the plain text.
        - path: /etc/sysctl.d/60-ingress.conf
          mode: 0644
          contents:
            compression: gzip
            source: data:;base64,H4sIAAAAAAAAA8tLLdFLzi9K1SvOz02sSM7Py1OwVbAwtDTiKsvVA4rE5yYWxCfnl+aVAMWNzIwMTUy4ADZrWaE0AAAA
