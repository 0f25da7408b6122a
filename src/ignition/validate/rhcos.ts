import type { Storage3 } from '../../../schemas/ignition3.js'
import { entriesOf } from '../config.js'
import type { TranslationContext } from '../context.js'
import { directoryOnRhcos, pathOnRhcos } from '../disks/rhcos.js'
import { originOf } from '../origin.js'

// Valid spec 3 that is certain to end the boot of RHCOS, where /opt, /home and others are links.

function rejectMountsThroughLinks({ filesystems = [] }: Storage3, context: TranslationContext): void {
  for (const filesystem of filesystems) {
    const { path } = filesystem
    if (!path || directoryOnRhcos(path) === path) continue
    const message = `${path} leads through a link on RHCOS, and Ignition fails to mount a filesystem there`
    context.invalid(originOf(filesystem, 'path'), message, `Write ${directoryOnRhcos(path)}.`)
  }
}

function rejectTwoPathsToOnePlace(storage: Storage3, context: TranslationContext): void {
  const spellings = new Map<string, string>()
  for (const entry of entriesOf(storage)) {
    const place = pathOnRhcos(entry.path)
    const other = spellings.get(place) ?? entry.path
    spellings.set(place, other)
    if (other === entry.path) continue
    const message = `${entry.path} and ${other} are one place on RHCOS, and Ignition fails on two entries for it`
    context.invalid(originOf(entry, 'path'), message, 'Write the same path in both, or remove one of them.')
  }
}

export function validateOnRhcos(storage: Storage3, context: TranslationContext): void {
  rejectMountsThroughLinks(storage, context)
  rejectTwoPathsToOnePlace(storage, context)
}
