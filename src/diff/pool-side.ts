import type { MachineConfigSpec } from '../../schemas/kubernetes.js'
import type { Machine } from './machine.js'

export type SideKind = 'manifests' | 'ignition-file' | 'our-server' | 'go-server'

/** What one side has for a pool. */
export interface PoolSide {
  kind: SideKind
  /** Undefined if this side has no such pool. */
  machine: Machine | undefined
  /** The spec of the pool's rendered config, as the operator has it. */
  renderedSpec: MachineConfigSpec | undefined
}
