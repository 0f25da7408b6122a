// All that is known of each kind of object, by its group and its kind.
import { GROUP } from '../../schemas/kubernetes.js'
import type { JsonObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { groupOf, identityOf } from './objects.js'

/** What the Machine Config Operator makes of one field. */
export interface FieldEffect {
  /** From the top of the object, with slashes. */
  field: string
  /** The file that it changes, or a setting of the rendered config. Without it, only a cluster can tell. */
  changes?: string
  /** A value that is the same as none. */
  usual?: unknown
  /** The pools that it reaches, if not all: those of its `machineConfigPoolSelector`, or those with the role worker. */
  pools?: 'selected' | 'worker'
  /** The first release that reads it. */
  since?: string
}

export interface Kind {
  /** Empty for the core group. */
  group: string
  kind: string
  /** The version in which a cluster is asked for it, if that is not v1. */
  version?: string
  /** Set if only this object of the kind is read. */
  name?: string
  namespace?: string
  /**
   * - `manifest`: this server makes configs from it.
   * - `rendered`: the Machine Config Operator renders the fields in `effects`, and no others.
   * - `indirect`: it makes some operator change or reboot the nodes of the pools that it names, or else of all.
   * - `generator`: a tool makes objects from it, and those are not known.
   * - `state`: a cluster reports on itself in its status. A repository can have it only as a patch.
   * - `new-nodes`: it cannot change a running node.
   */
  role?: 'manifest' | 'rendered' | 'indirect' | 'generator' | 'state' | 'new-nodes'
  effects?: FieldEffect[]
  /** An indirect object counts only if its spec, as JSON, matches. */
  onlyIf?: RegExp
  /** It selects nodes and not pools, so a role need not have a pool of its name. */
  selectsNodes?: boolean
}

export const KUBELET_CONF = '/etc/kubernetes/kubelet.conf'
export const NODE_SIZING = '/etc/node-sizing-enabled.env'
export const REGISTRIES_CONF = '/etc/containers/registries.conf'
export const USER_CA_BUNDLE = '/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt'
const SIGNATURE_POLICY = '/etc/containers/policy.json'
const SIGSTORE_REGISTRIES = '/etc/containers/registries.d/sigstore-registries.yaml'
const KUBELET_DROP_INS = '/etc/systemd/system/kubelet.service.d'

export const CONFIG = 'config.openshift.io'
const OPERATOR = 'operator.openshift.io'
const MACHINE_API = 'machine.openshift.io'
const COMPLIANCE = 'compliance.openshift.io'
const SRIOV = 'sriovnetwork.openshift.io'

const rendered = (group: string, kind: string, effects: FieldEffect[], more?: Partial<Kind>): Kind => ({
  group,
  kind,
  role: 'rendered',
  effects,
  ...more,
})
const clusterConfig = (kind: string, effects: FieldEffect[]): Kind =>
  rendered(CONFIG, kind, effects, { name: 'cluster' })
const inOpenShiftConfig = (kind: string, name: string, effect: FieldEffect): Kind =>
  rendered('', kind, [effect], { name, namespace: 'openshift-config' })
const each = (fields: string[], effect: Omit<FieldEffect, 'field'> = {}): FieldEffect[] =>
  fields.map((field) => ({ field: `spec/${field}`, ...effect }))
const ofSelectedPools = (effects: FieldEffect[]): FieldEffect[] =>
  effects.map((effect) => ({ ...effect, pools: 'selected' }))

const RENDERED_KINDS: Kind[] = [
  rendered(
    GROUP,
    'KubeletConfig',
    ofSelectedPools([
      ...each(['kubeletConfig', 'tlsSecurityProfile'], { changes: KUBELET_CONF }),
      ...each(['kubeletConfig', 'autoSizingReserved'], { changes: NODE_SIZING }),
      { field: 'spec/logLevel', changes: `${KUBELET_DROP_INS}/20-logging.conf` },
    ]),
  ),
  rendered(
    GROUP,
    'ContainerRuntimeConfig',
    ofSelectedPools([
      ...['logLevel', 'pidsLimit', 'logSizeMax', 'defaultRuntime', 'additionalArtifactStores'].map((name) => ({
        field: `spec/containerRuntimeConfig/${name}`,
        changes: `/etc/crio/crio.conf.d/01-ctrcfg-${name}`,
      })),
      ...['overlaySize', 'additionalLayerStores', 'additionalImageStores'].map((name) => ({
        field: `spec/containerRuntimeConfig/${name}`,
        changes: '/etc/containers/storage.conf',
      })),
    ]),
  ),
  rendered(CONFIG, 'ImageDigestMirrorSet', each(['imageDigestMirrors'], { changes: REGISTRIES_CONF, since: '4.13' })),
  rendered(CONFIG, 'ImageTagMirrorSet', each(['imageTagMirrors'], { changes: REGISTRIES_CONF, since: '4.13' })),
  rendered(OPERATOR, 'ImageContentSourcePolicy', each(['repositoryDigestMirrors'], { changes: REGISTRIES_CONF }), {
    version: 'v1alpha1',
  }),
  clusterConfig('Image', [
    ...each(['registrySources/insecureRegistries', 'registrySources/blockedRegistries'], { changes: REGISTRIES_CONF }),
    ...each(['registrySources/allowedRegistries', 'registrySources/blockedRegistries'], { changes: SIGNATURE_POLICY }),
    {
      field: 'spec/registrySources/containerRuntimeSearchRegistries',
      changes: '/etc/containers/registries.conf.d/01-image-searchRegistries.conf',
    },
  ]),
  rendered(CONFIG, 'ClusterImagePolicy', [
    ...each(['scopes', 'policy'], { changes: SIGNATURE_POLICY, since: '4.16' }),
    { field: 'spec/scopes', changes: SIGSTORE_REGISTRIES, since: '4.16' },
  ]),
  rendered(CONFIG, 'ImagePolicy', [
    ...each(['scopes', 'policy'], { changes: '/etc/crio/policies/NAMESPACE.json', since: '4.18' }),
    { field: 'spec/scopes', changes: SIGSTORE_REGISTRIES, since: '4.18' },
  ]),
  clusterConfig('CRIOCredentialProviderConfig', [
    { field: 'spec/matchImages', changes: '/etc/kubernetes/credential-providers', since: '4.22' },
  ]),
  clusterConfig('Node', [
    { field: 'spec/workerLatencyProfile', changes: KUBELET_CONF, usual: 'Default', pools: 'worker', since: '4.11' },
    { field: 'spec/cgroupMode', changes: 'kernelArguments', since: '4.12' },
  ]),
  clusterConfig('APIServer', [
    { field: 'spec/tlsSecurityProfile', changes: KUBELET_CONF, since: '4.8' },
    { field: 'spec/tlsSecurityProfile', changes: '/etc/kubernetes/manifests/criometricsproxy.yaml', since: '4.17' },
  ]),
  clusterConfig('FeatureGate', each(['featureSet', 'customNoUpgrade'], { changes: KUBELET_CONF })),
  clusterConfig('Proxy', [
    ...each(['httpProxy', 'httpsProxy', 'noProxy'], { changes: '/etc/mco/proxy.env' }),
    { field: 'spec/trustedCA/name', changes: USER_CA_BUNDLE, usual: 'user-ca-bundle' },
  ]),
  inOpenShiftConfig('ConfigMap', 'user-ca-bundle', { field: 'data/ca-bundle.crt', changes: USER_CA_BUNDLE }),
  inOpenShiftConfig('Secret', 'pull-secret', { field: 'data', changes: '/var/lib/kubelet/config.json' }),
  // These reach the templates through the status that another operator writes, and only on some platforms.
  inOpenShiftConfig('ConfigMap', 'cloud-provider-config', { field: 'data' }),
  clusterConfig('Infrastructure', each(['cloudConfig', 'platformSpec'])),
  clusterConfig('DNS', each(['baseDomain'])),
  clusterConfig('Network', each(['networkType', 'serviceNetwork', 'clusterNetwork'])),
  rendered(OPERATOR, 'Network', each(['migration', 'defaultNetwork/ovnKubernetesConfig/ipsecConfig']), {
    name: 'cluster',
  }),
]

const indirect = (group: string, kind: string, more?: Partial<Kind>): Kind => ({
  group,
  kind,
  role: 'indirect',
  ...more,
})

const INDIRECT_KINDS: Kind[] = [
  indirect('performance.openshift.io', 'PerformanceProfile', { version: 'v2' }),
  indirect('tuned.openshift.io', 'Tuned', { onlyIf: /machineConfigLabels|\[bootloader\]/ }),
  indirect(COMPLIANCE, 'ComplianceRemediation', { version: 'v1alpha1', selectsNodes: true }),
  indirect(COMPLIANCE, 'ComplianceSuite', { version: 'v1alpha1', onlyIf: /"autoApplyRemediations":true/ }),
  indirect(COMPLIANCE, 'ScanSetting', { version: 'v1alpha1', onlyIf: /"autoApplyRemediations":true/ }),
  indirect(COMPLIANCE, 'ScanSettingBinding', { version: 'v1alpha1', onlyIf: /auto-apply/ }),
  indirect(SRIOV, 'SriovNetworkNodePolicy', { selectsNodes: true }),
  indirect(SRIOV, 'SriovNetworkPoolConfig', { selectsNodes: true, onlyIf: /rdmaMode|ovsHardwareOffloadConfig/ }),
  indirect(SRIOV, 'SriovOperatorConfig', { selectsNodes: true, onlyIf: /"configurationMode":"systemd"/ }),
  indirect('kataconfiguration.openshift.io', 'KataConfig', { selectsNodes: true }),
  indirect('nodetopology.openshift.io', 'NUMAResourcesOperator'),
  indirect('nodeobservability.olm.openshift.io', 'NodeObservability', { version: 'v1alpha2', selectsNodes: true }),
  indirect('lca.openshift.io', 'ImageBasedUpgrade'),
  indirect('hypershift.openshift.io', 'NodePool', { version: 'v1beta1' }),
  indirect(MACHINE_API, 'ControlPlaneMachineSet'),
  indirect(GROUP, 'MachineOSConfig'),
]

export const KINDS: readonly Kind[] = [
  { group: GROUP, kind: 'MachineConfig', role: 'manifest' },
  { group: GROUP, kind: 'MachineConfigPool', role: 'manifest' },
  { group: GROUP, kind: 'ControllerConfig', role: 'manifest' },
  { group: '', kind: 'Node', role: 'state' },
  { group: '', kind: 'Pod', role: 'state' },
  { group: CONFIG, kind: 'ClusterVersion', role: 'state' },
  { group: CONFIG, kind: 'ClusterOperator', role: 'state' },
  { group: GROUP, kind: 'MachineConfigNode', role: 'state' },
  { group: MACHINE_API, kind: 'Machine', version: 'v1beta1', role: 'state' },
  { group: MACHINE_API, kind: 'MachineSet', version: 'v1beta1', role: 'new-nodes' },
  { group: 'metal3.io', kind: 'BareMetalHost', version: 'v1alpha1', role: 'new-nodes' },
  { group: OPERATOR, kind: 'MachineConfiguration', role: 'new-nodes' },
  { group: GROUP, kind: 'PinnedImageSet', role: 'new-nodes' },
  { group: 'certificates.k8s.io', kind: 'CertificateSigningRequest' },
  { group: 'policy.open-cluster-management.io', kind: 'PolicyGenerator', role: 'generator' },
  { group: 'ran.openshift.io', kind: 'PolicyGenTemplate', role: 'generator' },
  { group: 'ran.openshift.io', kind: 'SiteConfig', role: 'generator' },
  ...RENDERED_KINDS,
  ...INDIRECT_KINDS,
]

const KINDS_BY_NAME = groupBy(KINDS, ({ kind }): unknown => kind)

export const MANIFEST_KINDS = KINDS.filter(({ role }) => role === 'manifest').map(({ kind }) => kind)

export const apiVersionOf = ({ group, version = 'v1' }: Kind): string => (group ? `${group}/${version}` : version)

function isTheOne({ name, namespace }: Kind, object: JsonObject): boolean {
  const identity = identityOf(object)
  return (name ?? identity.name) === identity.name && (!namespace || namespace === (identity.namespace ?? namespace))
}

/** An object without an apiVersion goes by its kind alone. So does a manifest, whose wrong one is a mistake to report. */
export function kindOf(object: JsonObject): Kind | undefined {
  const { apiVersion, kind } = object
  const group = typeof apiVersion === 'string' ? (groupOf(apiVersion) ?? '') : undefined
  const known = KINDS_BY_NAME.get(kind)?.find(
    (row) => (group === undefined || row.role === 'manifest' || row.group === group) && isTheOne(row, object),
  )
  // A later operator may render a kind that is not known here.
  return known ?? (group === GROUP && typeof kind === 'string' ? indirect(group, kind) : undefined)
}

/** Whether an operator may turn the object into a part of a pool's config. */
export const isForAnOperator = (object: JsonObject): boolean =>
  ['rendered', 'indirect'].includes(kindOf(object)?.role ?? '')
