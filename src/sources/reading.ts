import type { JsonObject } from '../core/json.js'

/** How far a command goes to make sense of files. A command that gives a node its config goes least far. */
export interface InputRules {
  /** Assume `master` and `worker` even where other pools are given. */
  assumesMissingPools?: boolean
  /** Take the MachineConfigs out of Templates, policies and ConfigMaps. */
  unwraps?: boolean
  /** Put stand-ins in the place of redacted contents. */
  acceptsRedactions?: boolean
  /** The objects of other kinds that the command wants. */
  keeps?: (object: JsonObject) => boolean
}

export const RENDERING: InputRules = {}
export const COMPARING: InputRules = { assumesMissingPools: true, unwraps: true }
export const CHECKING: InputRules = { ...COMPARING, acceptsRedactions: true }
