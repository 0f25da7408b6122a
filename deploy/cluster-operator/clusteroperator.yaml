# The servers write its status. Every install includes it, so that none leaves it behind to block upgrades.
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: machine-config-server
spec: {}
