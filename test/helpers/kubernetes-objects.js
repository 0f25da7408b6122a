import { GROUP } from './manifests.js'

export const NAMESPACE = 'openshift-machine-config-operator'
export const REGISTRY_NAMESPACE = 'openshift-image-registry'
export const OBSERVER_NAMESPACE = 'openshift-machine-config-observer'
export const MACHINE_NAMESPACE = 'openshift-machine-api'

const RBAC = 'rbac.authorization.k8s.io'

/** OpenShift's kinds. Their CRDs here accept anything, so that tests can store malformed objects. */
export const CUSTOM_KINDS = {
  MachineConfigPool: { group: GROUP, status: true },
  MachineConfig: { group: GROUP },
  ControllerConfig: { group: GROUP },
  MachineOSConfig: { group: GROUP, status: true },
  MachineOSBuild: { group: GROUP, status: true },
  Route: { group: 'route.openshift.io', namespaced: true },
  ClusterOperator: { group: 'config.openshift.io', status: true },
  ClusterVersion: { group: 'config.openshift.io', status: true },
  MachineSet: { group: 'machine.openshift.io', version: 'v1beta1', namespaced: true },
  Machine: { group: 'machine.openshift.io', version: 'v1beta1', namespaced: true },
  ControlPlaneMachineSet: { group: 'machine.openshift.io', namespaced: true },
  BareMetalHost: { group: 'metal3.io', version: 'v1alpha1', namespaced: true },
  MachineConfiguration: { group: 'operator.openshift.io', status: true },
  ServiceMonitor: { group: 'monitoring.coreos.com', namespaced: true },
  PrometheusRule: { group: 'monitoring.coreos.com', namespaced: true },
}

export const KINDS = {
  ...CUSTOM_KINDS,
  Namespace: {},
  Node: {},
  ConfigMap: { namespaced: true },
  Secret: { namespaced: true },
  Pod: { namespaced: true, status: true },
  PodDisruptionBudget: { group: 'policy', namespaced: true, status: true },
  Service: { namespaced: true },
  ServiceAccount: { namespaced: true },
  ClusterRole: { group: RBAC },
  ClusterRoleBinding: { group: RBAC },
  Role: { group: RBAC, namespaced: true },
  RoleBinding: { group: RBAC, namespaced: true },
  CertificateSigningRequest: { group: 'certificates.k8s.io' },
  CustomResourceDefinition: { group: 'apiextensions.k8s.io' },
  ValidatingWebhookConfiguration: { group: 'admissionregistration.k8s.io' },
}

const pluralOf = (kind) => `${kind.toLowerCase()}s`
const versionOf = (kind) => KINDS[kind].version ?? 'v1'
export const apiVersionOf = (kind) => [KINDS[kind].group, versionOf(kind)].filter(Boolean).join('/')

export const pathOf = (kind, name, namespace = NAMESPACE) =>
  [
    KINDS[kind].group ? '/apis' : '/api',
    apiVersionOf(kind),
    KINDS[kind].namespaced && `namespaces/${namespace}`,
    pluralOf(kind),
    name,
  ]
    .filter(Boolean)
    .join('/')

export function definitionOf(kind) {
  const { group, namespaced, status } = CUSTOM_KINDS[kind]
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } }
  return {
    kind: 'CustomResourceDefinition',
    metadata: { name: `${pluralOf(kind)}.${group}` },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural: pluralOf(kind) },
      versions: [
        { name: versionOf(kind), served: true, storage: true, schema, ...(status && { subresources: { status: {} } }) },
      ],
    },
  }
}

const rule = (group, resources, verbs) => ({ apiGroups: [group], resources, verbs })

/** What OpenShift lets the Go server read. */
export const STOCK_RBAC = [
  { kind: 'ServiceAccount', metadata: { name: 'machine-config-server' } },
  {
    kind: 'ClusterRole',
    metadata: { name: 'machine-config-server' },
    rules: [
      rule(
        GROUP,
        ['machineconfigs', 'machineconfigpools', 'controllerconfigs', 'machineosconfigs', 'machineosbuilds'],
        ['get', 'list', 'watch'],
      ),
      rule('', ['configmaps'], ['get', 'list', 'watch']),
      rule('', ['services'], ['get', 'list']),
      rule('route.openshift.io', ['routes'], ['get', 'list']),
    ],
  },
  {
    kind: 'ClusterRoleBinding',
    metadata: { name: 'machine-config-server' },
    roleRef: { kind: 'ClusterRole', name: 'machine-config-server' },
    subjects: [{ kind: 'ServiceAccount', name: 'machine-config-server', namespace: NAMESPACE }],
  },
]

export const clusterVersion = (version, history = [{ state: 'Completed', version }]) => ({
  kind: 'ClusterVersion',
  metadata: { name: 'version' },
  spec: {},
  status: { desired: { version }, history },
})

/** `conditions` maps a type to its status. */
export const machineConfigOperator = (conditions, more) => ({
  kind: 'ClusterOperator',
  metadata: { name: 'machine-config' },
  spec: {},
  status: {
    conditions: Object.entries({ Upgradeable: 'True', ...conditions }).map(([type, status]) => ({
      type,
      status,
      ...more,
    })),
  },
})

export const machineSet = (name, secretName, replicas = 0) => ({
  kind: 'MachineSet',
  metadata: { name, namespace: MACHINE_NAMESPACE },
  spec: { replicas, template: { spec: { providerSpec: { value: { userDataSecret: { name: secretName } } } } } },
})

export const machine = (name, secretName, status) => ({
  kind: 'Machine',
  metadata: { name, namespace: MACHINE_NAMESPACE },
  spec: machineSet(name, secretName).spec.template.spec,
  status: { phase: 'Provisioned', ...status },
})

export const userDataSecret = (name, pointer) => ({
  kind: 'Secret',
  metadata: { name, namespace: MACHINE_NAMESPACE },
  data: { userData: btoa(JSON.stringify(pointer)), disableTemplating: btoa('true') },
})

/** The annotations that a node's daemon keeps. */
export const daemonAnnotations = (current, desired = current, state = 'Done') => ({
  [`${GROUP}/currentConfig`]: current,
  [`${GROUP}/desiredConfig`]: desired,
  [`${GROUP}/state`]: state,
})

/** A ready Node that runs `config`. `conditions` maps a type to its status. */
export const node = (name, role, config, { kubelet = 'v1.34.0', labels, annotations, conditions, spec } = {}) => ({
  kind: 'Node',
  metadata: {
    name,
    labels: { [`node-role.kubernetes.io/${role}`]: '', ...labels },
    annotations: { ...daemonAnnotations(config), ...annotations },
  },
  spec,
  status: {
    nodeInfo: { kubeletVersion: kubelet },
    conditions: Object.entries({ Ready: 'True', ...conditions }).map(([type, status]) => ({ type, status })),
  },
})
