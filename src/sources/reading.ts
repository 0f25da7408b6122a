import type { JsonObject } from '../core/json.js'
import type { Contents } from '../files/read-file.js'
import type { Via } from '../kubernetes/manifest.js'
import { withoutRedactions } from '../machineconfig/redactions.js'
import { objectsOfFile, type Located } from './located.js'
import { fileWith, isButaneFile, loadManifestFile, manifestFileOf, type ManifestFile } from './manifest-file.js'
import { KINDS } from './other-kinds.js'
import { unwrap } from './wrapped.js'

/** How far a command goes to make sense of files. A command that gives a node its config goes least far. */
export interface Reading {
  /** Assume `master` and `worker` even where other pools are given. */
  assumesMissingPools?: boolean
  /** Take the MachineConfigs out of Templates, policies and ConfigMaps. */
  unwraps?: boolean
  /** Put stand-ins in the place of redacted contents. */
  acceptsRedactions?: boolean
  /** The objects of other kinds that the command wants. */
  keeps?: (object: JsonObject) => boolean
}

export const RENDERING: Reading = {}
export const COMPARING: Reading = { assumesMissingPools: true, unwraps: true }
export const CHECKING: Reading = { ...COMPARING, acceptsRedactions: true }

export interface InputFile extends ManifestFile {
  others: Located[]
  redacted: number
  isEmpty: boolean
}

const NOTHING_MORE = { others: [], redacted: 0, isEmpty: false }

const isOfOurKinds = ({ object }: Located): boolean => KINDS.some((kind) => kind === object.kind)

export function readInputFile(contents: Contents, path: string, reading: Reading, via?: Via): InputFile {
  if (isButaneFile(path)) return { ...loadManifestFile(contents, path), ...NOTHING_MORE }
  const read = objectsOfFile(contents, path)
  if (!read.ok) return { ...fileWith(read.findings), ...NOTHING_MORE }

  const findings = [...read.value.warnings]
  const objects = read.value.objects.flatMap((located): Located[] => {
    const inner = reading.unwraps ? unwrap(located) : { objects: [], findings: [] }
    findings.push(...inner.findings)
    const isWrapper = inner.objects.length + inner.findings.length > 0
    return isWrapper ? inner.objects.map((object) => ({ ...object, via: 'wrapper' })) : [{ ...located, via }]
  })
  const usable = objects.map((located) =>
    reading.acceptsRedactions && isOfOurKinds(located)
      ? { ...located, object: withoutRedactions(located.object) }
      : located,
  )
  return {
    ...manifestFileOf(usable, findings),
    others: objects.filter(({ object }) => reading.keeps?.(object)),
    redacted: usable.filter(({ object }, index) => object !== objects[index]?.object).length,
    isEmpty: read.value.objects.length === 0,
  }
}
