import type { Storage2 } from '../../../schemas/ignition2.js'
import type { Directory3, File3, Link3, Storage3, Unit3 } from '../../../schemas/ignition3.js'
import { entriesOf, octal } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath, directoryOnRhcos, pathOnRhcos, UNIT_DIRECTORY, unitFilesOf } from '../paths.js'
import { checkAbsolutePath, checkCleanPath, checkLength, LONGEST_PATH } from './values.js'

// Below 512 most such numbers are ordinary modes in decimal: 420 is 0644.
const LOOKS_OCTAL = /^(400|440|444|500|5[45][045]|[12]?[67][0-7][0-7])$/
/** Usual modes in decimal whose digits are octal too, and as octal make no sense. */
const LOOKS_DECIMAL = /^0(256|320|360|365|416|420|432|436)$/
const WRITTEN_IN_OCTAL = /^0/

type Entry = Directory3 & Link3

function checkMode(entry: Entry, context: TranslationContext): void {
  const { mode, path } = entry
  if (mode === undefined) return
  const place = originOf(entry, 'mode')
  function mistaken(what: string, meant: number): void {
    const message = `${what}, so ${path} gets mode ${octal(mode ?? 0)}; ${octal(meant)} was probably meant`
    context.add('warning', 'decimal-mode', place, message, `Write mode: ${octal(meant)} in YAML, or ${meant} in JSON.`)
  }
  if (mode < 0 || mode > 0o7777) {
    context.invalid(place, 'must be between 0 and 07777')
  } else if (LOOKS_OCTAL.test(String(mode)) && !WRITTEN_IN_OCTAL.test(place.spellingOf?.(place.path) ?? '')) {
    mistaken(`${mode} is decimal`, Number.parseInt(String(mode), 8))
  } else if (LOOKS_DECIMAL.test(octal(mode))) {
    mistaken(`${octal(mode)} is octal`, Number(octal(mode)))
  }
}

function checkEntry(entry: Entry, context: TranslationContext): void {
  for (const key of ['user', 'group'] as const) {
    if (entry[key]?.id !== undefined && entry[key].name) {
      context.invalid(originOf(entry, key), 'has both an id and a name', 'Keep one of them.')
    }
  }
  checkMode(entry, context)
  if (entry.target) checkLength(entry.target, LONGEST_PATH, originOf(entry, 'target'), context)
}

export function validateEntries2(storage: Storage2, context: TranslationContext): void {
  const defined = new Set(['root', ...(storage.filesystems ?? []).map(({ name }) => name)])
  for (const entry of entriesOf(storage)) {
    checkAbsolutePath(entry.path, originOf(entry, 'path'), context)
    checkEntry(entry, context)
    if (!entry.filesystem) {
      context.invalid(originOf(entry, 'filesystem'), 'is missing, and spec 2 requires it', 'Add filesystem: root.')
    } else if (!defined.has(entry.filesystem)) {
      context.suspect(originOf(entry, 'filesystem'), 'names a filesystem that this config does not define')
    }
  }
  for (const file of storage.files ?? []) {
    if (file.append && file.overwrite) context.invalid(originOf(file, 'overwrite'), 'cannot be true when appending')
  }
}

function rejectEntriesBelowLinks(storage: Storage3, context: TranslationContext): void {
  const linkPaths = new Set(storage.links?.map(({ path }) => path))
  if (linkPaths.size === 0) return
  for (const entry of entriesOf(storage)) {
    if (entry.path.length > LONGEST_PATH || !ancestors(entry.path).some((path) => linkPaths.has(path))) continue
    context.invalid(
      originOf(entry),
      'lies below a link of the same config, which spec 3 forbids',
      'Use the path that the link leads to.',
    )
  }
}

function checkFile3(file: File3, context: TranslationContext): void {
  if (file.overwrite && file.contents?.source === undefined) {
    const remedy = 'Give a source (data:, for an empty file), or remove overwrite.'
    context.invalid(originOf(file, 'overwrite'), 'needs contents.source', remedy)
  }
}

function checkLinks3({ directories = [], links = [] }: Storage3, context: TranslationContext): void {
  const directoryPaths = new Set(directories.map(({ path }) => path))
  for (const link of links) {
    if (!link.target) {
      context.invalid(originOf(link, 'target'), 'is missing')
    } else if (link.hard && directoryPaths.has(cleanPath(link.target))) {
      context.invalid(originOf(link), 'is a hard link to a directory')
    }
  }
}

export function validateEntries3(storage: Storage3, units: Unit3[], context: TranslationContext): void {
  const writtenByUnits = new Set(unitFilesOf(UNIT_DIRECTORY, units).map(({ path }) => path))
  for (const entry of entriesOf(storage)) {
    checkCleanPath(entry.path, originOf(entry, 'path'), context)
    checkEntry(entry, context)
    if (writtenByUnits.has(entry.path)) {
      context.invalid(originOf(entry, 'path'), 'is also written by a systemd unit or drop-in', 'Keep one of them.')
    }
  }
  rejectEntriesBelowLinks(storage, context)
  for (const file of storage.files ?? []) checkFile3(file, context)
  checkLinks3(storage, context)
  if (context.image !== 'rhcos') return
  rejectMountsThroughLinks(storage, context)
  rejectTwoPathsToOnePlace(storage, context)
}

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
