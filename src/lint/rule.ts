// What a rule is. Each one is a record in src/lint/rules/.
import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import type { Code } from '../core/codes.js'
import { locationOf, type Finding, type Place } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import type { Model } from '../ignition/model.js'
import type { Manifest } from '../kubernetes/manifest.js'
import type { Located } from '../kubernetes/objects.js'
import type { OperatorInputs } from '../operator/files.js'

/**
 * - `MachineConfig`: each one that a person wrote, by itself.
 * - `rendered`: a config that the operator has rendered.
 * - `pool`: the merge of a pool's MachineConfigs.
 * - `host`: one host config.
 * - `hosts`: one host config, beside the pools and the other hosts.
 * - `Ignition`: a bare config, which may be for any image.
 * - `operator`: all objects that are written for a cluster's operator, together.
 */
export type Scope = 'MachineConfig' | 'rendered' | 'pool' | 'host' | 'hosts' | 'Ignition' | 'operator'

export interface Part {
  manifest: Manifest<MachineConfig>
  model: Model
}

/** What is judged. */
export interface Subject {
  model: Model
  /** The MachineConfigs that it is made of, in merge order. */
  parts: Part[]
  release?: Release
  pool?: Manifest<Pool>
  /** The spec of the Ignition that reads a bare config. */
  spec?: Spec
  /** For `hosts`: its name, the pools that it may be added to, and the first host of each hostname and address. */
  host?: { name: string; pools: Model[]; owners: Map<string, string> }
  /** For `operator`: the objects that it renders, the pools, and the MachineConfigs that people wrote. */
  operator?: OperatorInputs & { written: Located[] }
}

/** One place that breaks a rule. What it leaves out is taken from the rule. */
export type Hit = Omit<Finding, 'severity' | 'code' | 'remedy'> & Partial<Finding>

export interface Rule {
  name: string
  code: Code
  /** An error is certain to break a node. */
  severity: 'error' | 'warning' | 'note'
  scope: Scope[]
  reason: string
  remedy: string
  find: (subject: Subject) => Iterable<Hit>
}

export const hit = (place: Place, message: string, remedy?: string): Hit => ({
  message,
  ...locationOf(place),
  ...(remedy !== undefined && { remedy }),
})

export const BREAKS_NODE = { code: 'breaks-node', severity: 'error' } as const
export const OPERATOR_REJECTS = { code: 'operator-rejects', severity: 'error' } as const
export const LIKELY_MISTAKE = { code: 'likely-mistake', severity: 'warning' } as const
