import type { Fleet } from '../../nodes/node-facts.js'
import type { NotChecked } from '../../report/report.js'
import type { RunningRelease } from '../../retirement/cluster-version.js'
import type { MachineSets } from '../../retirement/machine-sets.js'
import type { Usage } from '../../retirement/usage/usage.js'
import type { PolicyConfigMaps } from './policy.js'

/** What `check` knows of a cluster beyond its pools and MachineConfigs, from the cluster itself or from a dump. */
export interface ClusterFacts {
  running: RunningRelease
  fleet: Fleet
  machineSets: MachineSets | undefined
  usage: Usage
  /** The inputs were written, and not taken from a cluster. */
  isRepository: boolean
  policies: PolicyConfigMaps
  /** When the facts held, if that is not now. */
  takenAt?: number
  /** What is known only in part. */
  notChecked: NotChecked[]
}

export interface ClusterQuestion {
  payloadVersion?: string
  stateDir?: string
  isPool: (name: string) => boolean
}
