import { KEYS, type MachineConfig, type Metadata, type Pool } from '../../schemas/kubernetes.js'
import type { Code } from '../core/codes.js'
import { type Finding, firstOfEachFile, isError } from '../core/finding.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isAuthored } from './objects.js'

// Some configs are valid Ignition, and still wrong for a node. They are found as warnings, and become errors here.

export interface SeverityOptions {
  /** The codes of findings that the admin has silenced. */
  ignore?: readonly string[]
  /** Leave every warning as it is. A comparison must be able to show the change that fixes a mistake. */
  keepsMistakes?: boolean
}

const MISTAKES: Code[] = ['operator-rejects', 'decimal-mode', 'unwritable-path', 'bad-syntax', 'breaks-node']

export const asErrorIfMistake = (found: Finding): Finding =>
  MISTAKES.includes(found.code) ? { ...found, severity: 'error' } : found

const codesIn = (list = ''): string[] => list.split(/[\s,]+/)

/** Whether the admin has silenced a finding, by its code or with an annotation on the object that it names. */
export const isSilenced = (
  { code }: Finding,
  metadata: Metadata | undefined,
  ignore: readonly string[] = [],
): boolean => ignore.includes(code) || codesIn(metadata?.annotations?.[KEYS.ignore]).includes(code)

/**
 * Leaves out what is silenced, and makes an error of each mistake that an admin can fix. What the operator has
 * rendered or generated keeps its warnings, since running nodes have it so. `objects` are those that the findings name.
 */
export function withFinalSeverity(
  findings: Finding[],
  objects: Manifest<MachineConfig | Pool>[],
  { ignore, keepsMistakes }: SeverityOptions,
): Finding[] {
  if (findings.length === 0) return findings
  const metadataByObject = new Map(objects.map(({ place, metadata }) => [place.object, metadata]))
  return findings.flatMap((found) => {
    if (isError(found)) return [found]
    const metadata = metadataByObject.get(found.object)
    if (isSilenced(found, metadata, ignore)) return []
    const staysWarning = keepsMistakes || (metadata && !isAuthored(metadata))
    return [staysWarning ? found : asErrorIfMistake(found)]
  })
}

/** Leaves out the findings about what the operator generates, which nobody can change. */
export function aboutAuthored(findings: Finding[], parts: Manifest<MachineConfig>[]): Finding[] {
  const generated = new Set(parts.filter(({ metadata }) => !isAuthored(metadata)).map(({ place }) => place.object))
  return firstOfEachFile(findings.filter(({ object }) => !generated.has(object)))
}
