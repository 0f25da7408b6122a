# Turns the operator's bootstrap pod into one that runs this server. See docs/image.md.
# It is a strategic merge patch, so the rest of the pod stays as your release has it. That includes the image of the
# init container, which runs the operator's own controller.
apiVersion: v1
kind: Pod
spec:
  containers:
    - name: machine-config-server
      image: registry.example.com/machine-config-server:1.3.0
      securityContext:
        # Only root can read the pod's manifests, key and kubeconfig.
        runAsUser: 0
