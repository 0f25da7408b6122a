import type { Finding } from './finding.js'
import type { ReadableSpec, Spec } from './spec.js'
import type { UsageEntry } from './usage.js'

// The report that /status and `check --json` print. Programs read it, so fields are only ever added.

export interface Condition {
  type: 'Available' | 'Degraded' | 'Upgradeable' | 'ImplicitlyEnabledCapabilities' | 'Spec2InUse' | 'NodesUpdated'
  status: 'True' | 'False' | 'Unknown'
  reason: string
  message: string
}

export interface Capability {
  spec: Spec
  /** `implicit` is past its retirement, but kept on. */
  state: 'on' | 'implicit' | 'off'
  use: 'InUse' | 'Quiet' | 'Unknown'
  retiresIn?: string
  keptBecause?: string
}

export interface NodeCounts {
  total: number
  updated: number
  updating: number
  degraded: number
  held: number
}

export interface PoolReport {
  name: string
  config?: string
  paused: boolean
  /** What a client that names each spec gets. */
  specs: Record<string, 'served' | 'refused' | 'broken' | 'retired'>
  /** Left out while nodes are Unknown. */
  nodes?: NodeCounts
}

export interface HoldReport {
  node: string
  pool?: string
  since?: string
  reason?: string
}

export interface Spec2MachineConfig {
  name: string
  spec: ReadableSpec
  translatable: boolean
  command: string
}

export interface Hop {
  release: string
  blockers: Finding[]
}

export interface Report {
  generatedAt: string
  release?: string
  /** Can spec 2 be turned off? */
  spec2: { answer: 'yes' | 'no' | 'unknown' | 'off'; message: string }
  conditions: Condition[]
  capabilities: Capability[]
  retiredMachineConfigSpecs: ReadableSpec[]
  pools: PoolReport[]
  usage: { quietFor: string; watchedSince?: string; entries: (UsageEntry & { inUse: boolean })[] }
  spec2MachineConfigs: Spec2MachineConfig[]
  holds: HoldReport[]
  findings: Finding[]
  /** Only for `check --to`. */
  upgrade?: Hop[]
}
