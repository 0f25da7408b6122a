// Which kustomizations a repository has, and which files each one reaches.
import { basename, dirname, join } from 'node:path'
import { ok } from '../core/finding.js'
import type { JsonObject } from '../core/json.js'
import { wordsOf } from '../core/wording.js'
import type { Worktree } from '../files/worktree.js'
import { textsOf } from '../operator/registries.js'
import { objectsOfFile } from '../sources/located.js'
import { KUSTOMIZATION_NAMES, type SourceFile } from '../sources/read-inputs.js'
import { textsIn } from '../sources/wrapped.js'

interface Kustomization {
  file: string
  isComponent: boolean
  /** Files and directories whose objects it takes as they are. */
  resources: string[]
  /** Whatever else may be a path, such as a patch. */
  others: string[]
  /** It takes objects from a URL, a Helm chart or a plugin too. */
  hasOutsideParts: boolean
}

/** A kustomization that no other one uses. */
export interface Top {
  directory: string
  /** Every file that its build reads. */
  files: Map<string, Buffer>
  resources: string[]
  hasOutsideParts: boolean
}

export interface Kustomizations {
  tops: Top[]
  /** The files that have a meaning only within a build. */
  owned: Set<string>
}

const REMOTE = /^(\w+:\/\/|git[@:]|(github\.com|gitlab\.com|bitbucket\.org)\/)/
const LIKE_A_PATH = /^[^\s:]+$/
const FIELDS_WITH_PATHS = wordsOf(`
  patches patchesStrategicMerge patchesJson6902 configMapGenerator secretGenerator generators transformers validators
  configurations replacements crds openapi
`)

function parseKustomization(file: string, bytes: Buffer): Kustomization {
  const object: JsonObject = objectsOfFile(ok(bytes), file).value?.objects[0]?.object ?? {}
  const named = [object.resources, object.bases, object.components].flatMap(textsOf)
  // A generator names a file as KEY=PATH.
  const others = [...FIELDS_WITH_PATHS]
    .flatMap((field) => textsIn(object[field]))
    .map((text) => text.replace(/^[^=\n]*=/, ''))
  const located = (paths: string[]): string[] => paths.map((path) => join(dirname(file), path, '.').replace(/\/$/, ''))
  return {
    file,
    isComponent: object.kind === 'Component',
    resources: located(named.filter((path) => !REMOTE.test(path))),
    others: located(others.filter((text) => LIKE_A_PATH.test(text))),
    hasOutsideParts: named.some((path) => REMOTE.test(path)) || 'helmCharts' in object || 'generators' in object,
  }
}

const isKustomizationFile = ({ path, objects }: SourceFile): boolean =>
  // Flux has a kind of this name too.
  KUSTOMIZATION_NAMES.includes(basename(path)) && objects.every(({ object }) => !('spec' in object))

/** A kustomization may lead out of the inputs, so what it names is looked up in the worktree. */
async function readReached(
  inputs: SourceFile[],
  worktree: Worktree,
): Promise<[Map<string, Kustomization>, Map<string, Buffer>]> {
  const files = new Map(inputs.flatMap(({ path, bytes }) => (bytes ? [[join(path), bytes] as const] : [])))
  const byDirectory = new Map<string, Kustomization>()
  let unparsed = inputs.filter(isKustomizationFile).map(({ path }) => join(path))
  while (unparsed.length > 0) {
    const parsed = unparsed.flatMap((file) =>
      [files.get(file) ?? []].flat().map((bytes) => parseKustomization(file, bytes)),
    )
    for (const kustomization of parsed) byDirectory.set(dirname(kustomization.file), kustomization)
    const named = new Set(parsed.flatMap(({ resources, others }) => [...resources, ...others]))
    const unknown = [...named].filter((path) => !files.has(path) && !byDirectory.has(path))
    const below = unknown.flatMap((path) => KUSTOMIZATION_NAMES.map((name) => join(path, name)))
    for (const [path, bytes] of await worktree.filesAt([...unknown, ...below])) files.set(path, bytes)
    unparsed = below.filter((path) => files.has(path))
  }
  return [byDirectory, files]
}

export async function findKustomizations(inputs: SourceFile[], worktree: Worktree): Promise<Kustomizations> {
  const [byDirectory, files] = await readReached(inputs, worktree)
  const all = [...byDirectory.values()]
  const used = new Set(
    all.flatMap(({ file, resources, others }) => [...resources, ...others].filter((path) => path !== dirname(file))),
  )

  function topOf(top: Kustomization): Top {
    const reached = new Set([top])
    for (const { resources, others } of reached)
      for (const path of [...resources, ...others]) reached.add(byDirectory.get(path) ?? top)
    const paths = [...reached].flatMap(({ file, resources, others }) => [file, ...resources, ...others])
    return {
      directory: dirname(top.file),
      files: new Map(paths.flatMap((path) => [files.get(path) ?? []].flat().map((bytes) => [path, bytes] as const))),
      resources: [...new Set([...reached].flatMap(({ resources }) => resources))].filter((path) => files.has(path)),
      hasOutsideParts: [...reached].some(({ hasOutsideParts }) => hasOutsideParts),
    }
  }
  const tops = all.filter(({ file, isComponent }) => !isComponent && !used.has(dirname(file))).map(topOf)
  const owned = [
    ...tops.flatMap((top) => [...top.files.keys()]),
    ...all.flatMap(({ file, others }) => [file, ...others]),
  ]
  return { tops, owned: new Set(owned) }
}
