// What a change to the objects that the operator renders does to a pool's files.
import { BUILT_IN_POOL_NAMES, KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import type { Finding } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import { kindOf } from '../kubernetes/kinds.js'
import type { Manifest } from '../kubernetes/manifest.js'
import type { Located } from '../kubernetes/objects.js'
import { judgeOperatorObjects } from '../lint/judge.js'
import { isAuthored } from '../machineconfig/objects.js'
import { traitsOf } from '../machineconfig/releases.js'
import { changedFiles, type FileChange, mayBeTrustedBundle, type OperatorInputs } from '../operator/files.js'
import { poolsSelectedBy } from '../operator/reach.js'
import type { Catalog } from '../render/catalog.js'
import { knownPoolsOf } from '../sources/snapshot.js'
import type { FileInputs } from './other-inputs.js'

type Side = FileInputs & { release?: Release }

export interface RenderedChange {
  files: FileChange[]
  /** Why the operator refuses objects that would otherwise change the pool. */
  refusals: string[]
}

/** The ending of the name of the generated MachineConfig that holds a file. Any other file is from the templates. */
const GENERATED_AS: [RegExp, string][] = [
  [/^\/etc\/(kubernetes\/kubelet\.conf|node-sizing|systemd)/, 'kubelet'],
  [/^\/etc\/(crio\/crio\.conf\.d|containers\/storage\.conf)/, 'containerruntime'],
  [/^\/etc\/(containers|crio)\//, 'registries'],
]

const isRead = ({ object }: Located): boolean => kindOf(object)?.role === 'rendered' || mayBeTrustedBundle(object)

function inputsOf({ catalog, documents = [], release }: Side): OperatorInputs {
  return { objects: documents.filter(isRead), pools: knownPoolsOf(catalog.snapshot?.pools ?? []), release }
}

const judged = new WeakMap<Side, Finding[]>()

export function findingsOfObjects(side: Side): Finding[] {
  const findings = judged.get(side) ?? judgeOperatorObjects(inputsOf(side), side.documents ?? [], side.catalog.options)
  judged.set(side, findings)
  return findings
}

/** The pools that the objects select, also those that the inputs lack. */
export function poolsNamedIn(side: Side): string[] {
  const { objects, pools } = inputsOf(side)
  return objects.flatMap(({ object }) => [...BUILT_IN_POOL_NAMES, ...poolsSelectedBy(object, pools)])
}

/** Whether an admin's own MachineConfig writes the file, and is merged after the one that the operator generates. */
function isOverridden({ target = '' }: FileChange, parts: Manifest<MachineConfig>[], catalog: Catalog): boolean {
  const ending = GENERATED_AS.find(([pattern]) => pattern.test(target))?.[1]
  return parts.some((part) => {
    const role = part.metadata.labels?.[KEYS.role] ?? ''
    const isCustom = !['master', 'worker'].includes(role) && traitsOf(catalog.snapshot?.release).mergesWorkerFirst
    const comesLater =
      part.name > (ending ? `99-${role}-generated-${ending}` : '01-z') || (isCustom && ending !== 'kubelet')
    const writesIt = catalog.read(part).model?.storage?.files?.some(({ path }) => path === target)
    return isAuthored(part.metadata) && comesLater && writesIt
  })
}

export function renderedChange(old: Side, next: Side, pool: string, parts: Manifest<MachineConfig>[]): RenderedChange {
  if (!old.documents || !next.documents) return { files: [], refusals: [] }
  const release = next.release ?? old.release
  const changes = changedFiles(inputsOf({ ...old, release }), inputsOf({ ...next, release }), pool)
  const errors = findingsOfObjects(next).filter(({ code }) => code === 'operator-rejects')
  const refusalsOf = ({ subjects }: FileChange): string[] =>
    errors
      .filter(({ object = '' }) => subjects.includes(object))
      .map(({ object, path, message }) => `${object}: ${path}: ${message}`)
  return {
    files: changes.filter((change) => refusalsOf(change).length === 0 && !isOverridden(change, parts, next.catalog)),
    refusals: [...new Set(changes.flatMap(refusalsOf))],
  }
}
