import { KEYS, type MachineConfig, type Metadata, type Pool } from '../../schemas/kubernetes.js'
import type { Code } from '../core/codes.js'
import { isError, type Finding } from '../core/finding.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isAuthored } from './objects.js'

// Some configs are valid Ignition, and still wrong for a node. Whether that stops them depends on who wrote them.

export interface SeverityOptions {
  /** The codes and rules that the admin has silenced. */
  ignore?: readonly string[]
  /** Leave every warning as it is. A comparison must be able to show the change that fixes a mistake. */
  keepsMistakes?: boolean
}

/** Ignition takes these, so reading a config finds them as warnings. */
const MISTAKES: Code[] = ['operator-rejects', 'decimal-mode']

/** A mistake can be silenced. Any other error cannot, since nothing can be made of the input. */
const isMistake = (found: Finding): boolean =>
  MISTAKES.includes(found.code) || (isError(found) && found.rule !== undefined)

export const asErrorIfMistake = (found: Finding): Finding =>
  MISTAKES.includes(found.code) ? { ...found, severity: 'error' } : found

const codesIn = (list = ''): string[] => list.split(/[\s,]+/)

/** Whether the admin has silenced a finding's code or rule, everywhere or with an annotation on its object. */
export function isSilenced(
  { code, rule }: Finding,
  metadata: Metadata | undefined,
  ignore: readonly string[] = [],
): boolean {
  return [...ignore, ...codesIn(metadata?.annotations?.[KEYS.ignore])].some((name) => name === code || name === rule)
}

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
    if (isError(found) && !isMistake(found)) return [found]
    const metadata = metadataByObject.get(found.object)
    if (isSilenced(found, metadata, ignore)) return []
    const staysWarning = keepsMistakes || (metadata && !isAuthored(metadata))
    return [isMistake(found) ? { ...found, severity: staysWarning ? 'warning' : 'error' } : found]
  })
}

/** Leaves out the findings about what the operator generates, which nobody can change. */
export function aboutAuthored(findings: Finding[], parts: Manifest<MachineConfig>[]): Finding[] {
  const generated = new Set(parts.filter(({ metadata }) => !isAuthored(metadata)).map(({ place }) => place.object))
  return findings.filter(({ object }) => !generated.has(object))
}
