import type { Config2, Storage2 } from '../../schemas/ignition2.js'
import type { Config3, Directory3, File3, Storage3 } from '../../schemas/ignition3.js'
import type { ModelDisk } from './disks/model.js'

// The forms that the translator works on. Neither has a version: whatever a minor spec leaves unsaid or reads in its
// own way is spelled out in a field when the config is read, so configs of different minors can be merged.

interface ModeRules {
  /** Whether the setuid, setgid and sticky bits of `mode` take effect. It is set wherever `mode` is. */
  appliesSpecialBits?: boolean
}

export type ModelFile = File3 & ModeRules
export type ModelDirectory = Directory3 & ModeRules

export interface ModelStorage extends Omit<Storage3, 'disks' | 'directories' | 'files'> {
  disks?: ModelDisk[]
  directories?: ModelDirectory[]
  files?: ModelFile[]
}

/** A description of the machine, in the shape of the newest spec 3. Every spec can be written from it. */
export interface Model extends Omit<Config3, 'ignition' | 'storage'> {
  ignition: Omit<Config3['ignition'], 'version'>
  storage?: ModelStorage
}

/** A spec 2 config, which is a list of steps to take in order. `up` turns it into a model. */
export interface Steps extends Omit<Config2, 'ignition' | 'storage'> {
  ignition: Omit<Config2['ignition'], 'version'>
  storage?: Omit<Storage2, 'disks'> & { disks?: ModelDisk[] }
}
