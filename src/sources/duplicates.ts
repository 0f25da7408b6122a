import { below, finding, type Finding } from '../core/finding.js'
import { groupBy } from '../ignition/config.js'
import type { Manifest } from '../kubernetes/manifest.js'

/** A manifest, and which of several inputs it came from. */
interface Entry<T> {
  manifest: Manifest<T>
  input: number
}

export interface Settled<T> {
  manifests: Manifest<T>[]
  notes: Finding[]
}

/** Dumps may overlap, and several policies may hold one MachineConfig. The very same object then counts once. */
function withoutCopies<T>(entries: Entry<T>[]): Entry<T>[] {
  const digests = new Set<string>()
  return entries.filter(({ manifest: { isStored, via, digest } }) => {
    if (!isStored && via !== 'wrapper') return true
    const isFirst = !digests.has(digest())
    digests.add(digest())
    return isFirst
  })
}

/** A file that is given beside a dump stands for `oc apply`, so it takes the place of the dumped object. */
const replaces = <T>(file: Entry<T>, dumped: Entry<T>): boolean =>
  dumped.manifest.isStored === true && !file.manifest.isStored && file.input !== dumped.input

function replacement<T>({ manifest }: Entry<T>, { manifest: dumped }: Entry<T>): Settled<T> {
  const message = `takes the place of the dumped object in ${dumped.place.file}`
  const note = finding(
    'note',
    'duplicate-name',
    message,
    manifest.place,
    'Rename it, if it is meant as another object.',
  )
  return { manifests: [manifest], notes: manifest.digest() === dumped.digest() ? [] : [note] }
}

/** Takes the entries of one name. */
function settle<T>(entries: Entry<T>[]): Settled<T> {
  const manifests = entries.map(({ manifest }) => manifest)
  const [first, second, third] = entries
  if (!first || !second) return { manifests, notes: [] }
  if (!third && replaces(first, second)) return replacement(first, second)
  if (!third && replaces(second, first)) return replacement(second, first)
  const error = finding(
    'error',
    'duplicate-name',
    `is defined twice, in ${first.manifest.place.file} and in ${second.manifest.place.file}`,
    below(second.manifest.place, 'metadata', 'name'),
    'Rename or remove one of them, or skip its file with --exclude.',
  )
  const broken = manifests.map((manifest) => ({
    ...manifest,
    value: undefined,
    asWritten: manifest.value ?? manifest.asWritten,
    findings: [...manifest.findings, error],
  }))
  return { manifests: broken, notes: [] }
}

/** Objects of one kind, listed by input. Those that share a name are broken, unless it is clear which one counts. */
export function settleDuplicates<T>(byInput: Manifest<T>[][]): Settled<T> {
  const all = byInput.flatMap((manifests, input) => manifests.map((manifest) => ({ manifest, input })))
  const byName = groupBy(all, ({ manifest }) => manifest.name)
  const settled = [...byName.values()].map((entries) => settle(withoutCopies(entries)))
  return { manifests: settled.flatMap(({ manifests }) => manifests), notes: settled.flatMap(({ notes }) => notes) }
}
