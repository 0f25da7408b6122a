import type { ReadableSpec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import type { Finding } from '../core/finding.js'
import type { NodeCounts } from '../nodes/membership.js'
import type { Capability } from '../retirement/capabilities.js'

// The report that /status and `check --json` print. Programs read it, so fields are only ever added.

export interface Condition {
  type: 'Available' | 'Degraded' | 'Upgradeable' | 'ImplicitlyEnabledCapabilities' | 'Spec2InUse' | 'NodesUpdated'
  status: 'True' | 'False' | 'Unknown'
  reason: string
  message: string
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
