import type { Contents } from '../files/read.js'
import type { Via } from '../kubernetes/manifest.js'
import { withoutRedactions } from '../machineconfig/redactions.js'
import { objectsOfFile, type Located } from './located.js'
import { fileWith, isButaneFile, loadManifestFile, manifestFileOf, type ManifestFile } from './manifest-file.js'
import { KINDS } from './other-kinds.js'
import type { InputRules } from './reading.js'
import { templateBudget, unwrap } from './wrapped.js'

export interface InputFile extends ManifestFile {
  others: Located[]
  redacted: number
  isEmpty: boolean
}

const NOTHING_MORE = { others: [], redacted: 0, isEmpty: false }

const isOfOurKinds = ({ object }: Located): boolean => KINDS.some((kind) => kind === object.kind)

export function readInputFile(contents: Contents, path: string, reading: InputRules, via?: Via): InputFile {
  if (isButaneFile(path)) return { ...loadManifestFile(contents, path), ...NOTHING_MORE }
  const read = objectsOfFile(contents, path)
  if (!read.ok) return { ...fileWith(read.findings), ...NOTHING_MORE }

  const findings = [...read.value.warnings]
  const budget = templateBudget()
  const objects = read.value.objects.flatMap((located): Located[] => {
    const inner = reading.unwraps ? unwrap(located, budget) : { objects: [], findings: [] }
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
