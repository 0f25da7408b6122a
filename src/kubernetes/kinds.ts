// All that is known of each kind of object, by its group and its kind.
import { GROUP } from '../../schemas/kubernetes.js'
import type { JsonObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { groupOf } from './objects.js'

export interface Kind {
  /** Empty for the core group. */
  group: string
  kind: string
  /** The version in which a cluster is asked for it, if that is not v1. */
  version?: string
  /**
   * - `manifest`: this server makes configs from it.
   * - `rendered`: only an operator can turn it into a MachineConfig.
   * - `state`: a cluster reports on itself in its status. A repository can have it only as a patch.
   * - `new-nodes`: it cannot change a running node.
   */
  role?: 'manifest' | 'rendered' | 'state' | 'new-nodes'
}

const CONFIG = 'config.openshift.io'
const MACHINE_API = 'machine.openshift.io'

export const KINDS: readonly Kind[] = [
  { group: GROUP, kind: 'MachineConfig', role: 'manifest' },
  { group: GROUP, kind: 'MachineConfigPool', role: 'manifest' },
  { group: GROUP, kind: 'ControllerConfig', role: 'manifest' },
  { group: GROUP, kind: 'KubeletConfig', role: 'rendered' },
  { group: GROUP, kind: 'ContainerRuntimeConfig', role: 'rendered' },
  { group: 'performance.openshift.io', kind: 'PerformanceProfile', version: 'v2', role: 'rendered' },
  { group: '', kind: 'Node', role: 'state' },
  { group: '', kind: 'Pod', role: 'state' },
  { group: CONFIG, kind: 'ClusterVersion', role: 'state' },
  { group: CONFIG, kind: 'ClusterOperator', role: 'state' },
  { group: MACHINE_API, kind: 'Machine', version: 'v1beta1', role: 'state' },
  { group: MACHINE_API, kind: 'MachineSet', version: 'v1beta1', role: 'new-nodes' },
  { group: 'operator.openshift.io', kind: 'MachineConfiguration', role: 'new-nodes' },
  { group: 'certificates.k8s.io', kind: 'CertificateSigningRequest' },
]

const KINDS_BY_NAME = groupBy(KINDS, ({ kind }): unknown => kind)

export const MANIFEST_KINDS = KINDS.filter(({ role }) => role === 'manifest').map(({ kind }) => kind)

/** An object without an apiVersion goes by its kind alone. So does a manifest, whose wrong one is a mistake to report. */
export function kindOf({ apiVersion, kind }: JsonObject): Kind | undefined {
  const namesakes = KINDS_BY_NAME.get(kind) ?? []
  if (typeof apiVersion !== 'string') return namesakes[0]
  return namesakes.find(({ group, role }) => role === 'manifest' || group === (groupOf(apiVersion) ?? ''))
}
