import type {
  ControllerConfig,
  MachineConfig,
  MachineOSBuild,
  MachineOSConfig,
  Pool,
} from '../../schemas/kubernetes.js'
import type { Finding } from '../core/finding.js'
import type { Outage } from '../core/outage.js'
import type { Manifest } from '../kubernetes/manifest.js'

/** A file that the server adds to every config. */
export interface NodeFile {
  path: string
  contents: Buffer
}

export interface Layering {
  configs: MachineOSConfig[]
  builds: MachineOSBuild[]
  /** The hosts of the cluster's own registry, if they could be learned. */
  registryHosts: string[] | undefined
}

/** All inputs at one moment. It is never changed: a source replaces it. */
export interface Snapshot {
  mode: 'directory' | 'bootstrap' | 'cluster'
  pools: Manifest<Pool>[]
  machineConfigs: Manifest<MachineConfig>[]
  controllerConfig: Manifest<ControllerConfig> | undefined
  nodeFiles: NodeFile[]
  /** Why a node file is lacking. No pool is served without it. */
  nodeFileErrors: Finding[]
  /** What belongs to no one object. An error here is a file that might hold anything. */
  findings: Finding[]
  layering?: Layering
}

/** Where inputs come from. A source keeps itself up to date until it is closed. */
export interface Source {
  /** Undefined until the inputs are loaded. The same object for as long as nothing changes. */
  snapshot: () => Snapshot | undefined
  /** Set while the snapshot may be out of date. */
  outage: () => Outage | undefined
  close: () => void
}

/** The rendered config that a new node of this pool gets. A new config is handed out only once a node runs it. */
export function configNameOf({ spec, status }: Pool, mode: Snapshot['mode']): string | undefined {
  const target = spec?.configuration?.name || undefined
  const current = status?.configuration?.name || undefined
  if (mode === 'bootstrap') return current
  const chosen = status?.updatedMachineCount ? target : current
  return mode === 'directory' ? (chosen ?? target ?? current) : chosen
}
