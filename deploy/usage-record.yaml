# Apply this once, before the first install: oc apply -f deploy/usage-record.yaml
# No kustomization includes it, so `oc delete -k` never removes the record. It has no data, so applying it again keeps
# what the servers have written.
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-config-server-usage
  namespace: openshift-machine-config-operator
