import type { Fetch, Outcome } from '../../schemas/machine-table.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import type { UsageEntry } from '../../schemas/usage.js'
import type { NodeCounts } from '../cluster/membership.js'
import type { Finding } from '../core/finding.js'
import type { Review } from '../diff/effect.js'
import type { Objects } from '../kubernetes/objects.js'
import type { Capability } from '../retirement/capabilities.js'
import type { Stuck } from '../stuck/causes.js'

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
  /** For a no: the message with counts in place of names. */
  summary?: string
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

/** A request, with the repeats that got the same answer. */
export interface RequestReport extends Pick<
  Fetch,
  'attempts' | 'pool' | 'host' | 'spec' | 'config' | 'outcome' | 'code' | 'cause'
> {
  time: string
  firstTime: string
}

export interface MachineReport {
  address: string
  sharesAddress: boolean
  host?: string
  macs: string[]
  agent: string
  pool: string
  spec?: Spec
  state: Outcome | 'stopped'
  lastSeen: string
  why?: string
  remedy?: string
  node?: string
  /** Left out while it is too early to tell, and where the address cannot identify a machine. */
  joined?: boolean
  /** The newest first. */
  requests: RequestReport[]
}

export type BootReport = RequestReport & Pick<MachineReport, 'address' | 'agent' | 'node' | 'joined'>

export interface WaitingClient {
  lastSeen: string
  address: string
  agent: string
  host?: string
  pool: string
  spec?: Spec
  why: string
}

export interface MachineSetReport {
  name: string
  replicas?: number
  secret?: string
  spec?: string
  /** Why the spec of its pointer config is not known. */
  unknown?: string
  forbidden?: boolean
}

/** Would a new machine of this MachineSet, ControlPlaneMachineSet or BareMetalHost get its config? */
export interface BootSourceReport {
  kind: string
  name: string
  verdict: 'ready' | 'failing' | 'unknown'
  reason: string
  remedy?: string
  secret?: string
  spec?: string
  pool?: string
  image?: string
  /** When the first certificate that it rests on expires. */
  expiresAt?: string
}

export interface NotChecked {
  subject: 'inputs' | 'nodes' | 'operator' | 'usage' | 'machineSets' | 'bootImages' | 'budgets' | 'release' | 'policy'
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
  /** When the must-gather was taken. The report is for that moment. */
  takenAt?: string
  origin: Objects['origin']
  /** The file or ConfigMap of the policy. Left out if there is none. */
  policySource?: string
  /** Only for `check` on a repository: the kustomizations and the alternatives that were judged apart. */
  clusters?: string[]
  /** Likewise: how many Ignition and Butane configs were judged, each as one machine. */
  bareConfigs?: number
  /** The built-in pools that the inputs do not have. */
  assumedPools: string[]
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
  machineSets: MachineSetReport[]
  bootSources: BootSourceReport[]
  holds: HoldReport[]
  stuck: Pick<Stuck, 'cause' | 'pool' | 'nodes' | 'summary'>[]
  machines: MachineReport[]
  /** How many machines have been forgotten for lack of room. */
  droppedMachines: number
  waiting: WaitingClient[]
  boots: BootReport[]
  findings: Finding[]
  /** Only for `check --to`. */
  upgrade?: UpgradeStep[]
  /** Only for `check --base`. */
  change?: Review
}

/** The findings, without those that an upgrade step lists as its blockers. */
export const findingsBesideSteps = ({ findings, upgrade = [] }: Report): Finding[] =>
  findings.filter(({ blocks }) => upgrade.every(({ release }) => release !== blocks))
