// Manifests of one kind that share a name.
import { below, type Finding, finding } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import type { Manifest } from '../kubernetes/manifest.js'

export interface Settled<T> {
  manifests: Manifest<T>[]
  notes: Finding[]
}

/** Dumps may overlap, and several policies may hold one MachineConfig. The very same object then counts once. */
function withoutCopies<T>(manifests: Manifest<T>[], takesCopies: boolean): Manifest<T>[] {
  const digests = new Set<string>()
  return manifests.filter(({ isStored, via, digest }) => {
    if (!takesCopies && !isStored && via !== 'wrapper') return true
    const isFirst = !digests.has(digest)
    digests.add(digest)
    return isFirst
  })
}

/** A file that is given beside a dump stands for `oc apply`, so it takes the place of the dumped object. */
const replaces = <T>(file: Manifest<T>, dumped: Manifest<T>): boolean =>
  dumped.isStored === true && !file.isStored && file.input !== dumped.input

function replacement<T>(file: Manifest<T>, dumped: Manifest<T>): Settled<T> {
  const message = `takes the place of the dumped object in ${dumped.place.file}`
  const note = finding('note', 'duplicate-name', message, file.place, 'Rename it, if it is meant as another object.')
  return { manifests: [file], notes: file.digest === dumped.digest ? [] : [note] }
}

/** Takes the manifests of one name. */
function settle<T>(manifests: Manifest<T>[]): Settled<T> {
  const [first, second, third] = manifests
  if (!first || !second) return { manifests, notes: [] }
  if (!third && replaces(first, second)) return replacement(first, second)
  if (!third && replaces(second, first)) return replacement(second, first)
  const error = finding(
    'error',
    'duplicate-name',
    `is defined twice, in ${first.place.file} and in ${second.place.file}`,
    below(second.place, 'metadata', 'name'),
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

/** Those that share a name are broken, unless it is clear which one counts. A cluster takes a copy as the same object. */
export function settleDuplicates<T>(all: Manifest<T>[], takesCopies = false): Settled<T> {
  const settled = [...groupBy(all, ({ name }) => name).values()].map((ofOneName) =>
    settle(withoutCopies(ofOneName, takesCopies)),
  )
  return { manifests: settled.flatMap(({ manifests }) => manifests), notes: settled.flatMap(({ notes }) => notes) }
}
