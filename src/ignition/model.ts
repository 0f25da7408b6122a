import type { Config3, File3 } from '../../schemas/ignition3.js'

/** The translator's form of a config, from which every spec is written. */
export type Model = Config3
export type ModelFile = File3
