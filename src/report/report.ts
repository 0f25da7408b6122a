import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import type { HttpCode } from '../core/codes/index.js'
import type { Finding } from '../core/finding.js'
import type { NodeCounts } from '../nodes/membership.js'
import type { Capability } from '../retirement/capabilities.js'
import type { MachineSetFacts } from '../retirement/machine-sets.js'
import type { Outcome } from './boots.js'

// The report that /status and `check --json` print. Programs read it, so fields are only ever added.

export interface Condition {
  type: 'Available' | 'Degraded' | 'Upgradeable' | 'ImplicitlyEnabledCapabilities' | 'Spec2InUse' | 'NodesUpdated'
  status: 'True' | 'False' | 'Unknown'
  reason: string
  message: string
}

/** Can spec 2 be turned off? */
export interface Spec2Verdict {
  answer: 'yes' | 'no' | 'unknown' | 'off'
  message: string
  nextStep: string
  /** When the answer becomes yes if no node asks for spec 2. Left out when waiting is not enough. */
  yesAt?: string
}

export type SpecState = 'served' | 'refused' | 'broken' | 'retired'

export interface PoolReport {
  name: string
  config?: string
  paused: boolean
  /** What a client that names each spec gets. */
  specs: Record<string, SpecState>
  /** Left out while nodes are Unknown. */
  nodes?: NodeCounts
}

export interface UsageReport {
  quietFor: string
  watchedSince?: string
  /** Why the record cannot be kept, or why some requests cannot be seen. */
  fault?: string
  entries: (UsageEntry & { inUse: boolean })[]
  refused: UsageEntry[]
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

export interface BootReport {
  time: string
  firstTime: string
  attempts: number
  address: string
  agent: string
  host?: string
  pool: string
  spec?: Spec
  config?: string
  outcome: Outcome
  code?: HttpCode
  cause?: string
  node?: string
  /** Left out while it is too early to tell, and where the address cannot identify a machine. */
  joined?: boolean
}

/** A machine that was refused, and would be refused again. */
export interface WaitingClient {
  lastSeen: string
  address: string
  agent: string
  host?: string
  pool: string
  spec?: Spec
  why: string
}

export interface NotChecked {
  subject: 'inputs' | 'nodes' | 'usage' | 'machineSets' | 'release' | 'policy'
  why: string
}

export interface UpgradeStep {
  release: string
  verdict: 'clear' | 'blocked' | 'unknown'
  blockers: Finding[]
  /** What the step depends on and was not checked. */
  notChecked: NotChecked[]
}

export interface Report {
  generatedAt: string
  release?: string
  upgradingTo?: string
  /** True for `observe`, which serves no configs. */
  observing: boolean
  spec2: Spec2Verdict
  conditions: Condition[]
  /** What blocks the next minor upgrade. */
  blockers: Finding[]
  notChecked: NotChecked[]
  capabilities: Capability[]
  retiredMachineConfigSpecs: ReadableSpec[]
  pools: PoolReport[]
  usage: UsageReport
  spec2MachineConfigs: Spec2MachineConfig[]
  machineSets: MachineSetFacts[]
  holds: HoldReport[]
  waiting: WaitingClient[]
  boots: BootReport[]
  findings: Finding[]
  /** Only for `check --to`. */
  upgrade?: UpgradeStep[]
}
