// Builds kustomizations with the real program, and gives each object the place that it came from.
import { mkdtemp, writeFile } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { failed, finding, ok, type Path, type Result } from '../core/finding.js'
import { type JsonObject, textOrNothing, valueAt } from '../core/json.js'
import { shellPath } from '../core/wording.js'
import { loadYaml } from '../documents/yaml.js'
import { findProgram, type Ran, runProgram } from '../files/programs.js'
import type { Workplace, Worktree } from '../files/worktree.js'
import { fieldsOf, identityOf, type Located } from '../kubernetes/objects.js'
import { CHECKING, type InputFile, inputFileOf } from '../sources/input-file.js'
import { objectsOfFile } from '../sources/located.js'
import type { Top } from './kustomizations.js'
import { isUnfinished, templateFinding } from './sift.js'

export interface Builder {
  program: string
  command: string
}

const ORIGIN = 'config.kubernetes.io/origin'

/** Its own messages may quote a secret, so only the kind of failure is passed on. */
const FAILURES: [RegExp, string][] = [
  [/enable-helm/, 'it needs Helm'],
  [/plugin/i, 'it needs a plugin, and none is run'],
  [/git (fetch|clone)|failed to run '[^']*git|dial tcp|no 'git' program/, 'a remote base cannot be fetched'],
  [/security; file/, 'it uses a file outside its own directory'],
  [/no such file or directory|unable to find one of/, 'it names a path that does not exist'],
  [/already registered id/, 'it has an object twice'],
  [/no matches for|unique target|no resource matches/, 'a patch has no target'],
  [/yaml:|MalformedYAML/i, 'a file is not valid YAML'],
]

export function findBuilder(): Builder | undefined {
  const builders = Object.entries({ kustomize: 'build', kubectl: 'kustomize', oc: 'kustomize' })
  return builders.flatMap(([name, command]) =>
    [findProgram(name) ?? []].flat().map((program) => ({ program, command })),
  )[0]
}

function whyUnbuilt({ errors, tookTooLong }: Ran): string {
  if (tookTooLong) return 'the build takes too long'
  return FAILURES.find(([pattern]) => pattern.test(errors))?.[1] ?? 'kustomize fails'
}

function withoutOrigin(object: JsonObject): JsonObject {
  const { annotations, ...metadata } = fieldsOf(object.metadata)
  const { [ORIGIN]: _origin, ...others } = fieldsOf(annotations)
  return { ...object, metadata: Object.keys(others).length > 0 ? { ...metadata, annotations: others } : metadata }
}

/** A field that a patch has changed is not in the source as it is here, so it gets the line of its object. */
function placedAt(object: JsonObject, file: string, bytes: Buffer | undefined): Located {
  let found: Located[] | undefined
  function sourceOf(): Located | undefined {
    found ??= ((bytes && objectsOfFile(ok(bytes), file).value?.objects) ?? []).filter(
      (other) => other.object.kind === object.kind,
    )
    return found.find((other) => identityOf(other.object).name === identityOf(object).name) ?? found[0]
  }
  const isAsWritten = (path: Path): boolean =>
    isDeepStrictEqual(valueAt(sourceOf()?.object, path), valueAt(object, path))
  const lineOf = (path: Path): number | undefined => sourceOf()?.place.lineOf?.(isAsWritten(path) ? path : [])
  const spellingOf = (path: Path): string | undefined =>
    isAsWritten(path) ? sourceOf()?.place.spellingOf?.(path) : undefined
  return { object, within: [], place: { file, path: [], lineOf, spellingOf } }
}

async function build(top: Top, { program, command }: Builder, workplace: Workplace): Promise<Result<InputFile>> {
  // A kustomization around the user's own asks for the origin of each object.
  const wrapper = await mkdtemp(join(workplace.directory, 'build-'))
  const topOnDisk = workplace.locate(top.directory)
  const asking = { resources: [relative(wrapper, topOnDisk)], buildMetadata: ['originAnnotations'] }
  await writeFile(join(wrapper, 'kustomization.yaml'), JSON.stringify(asking))
  const ran = await runProgram(program, [command, wrapper], workplace.interrupted)
  const [ownFile = top.directory] = top.files.keys()
  const read = ran.output && objectsOfFile(ok(ran.output), ownFile)
  if (!read?.ok) {
    const message = `cannot be built, since ${whyUnbuilt(ran)}; its resources are checked as they are written, without its patches`
    const remedy = `Build it yourself, and check that: kustomize build ${shellPath(top.directory)} | machine-config-server check -`
    return failed(finding('warning', 'not-checked', message, { file: ownFile, path: [] }, remedy))
  }
  const objects = read.value.objects.map(({ object }) => {
    const origin = textOrNothing(valueAt(object, ['metadata', 'annotations', ORIGIN])) ?? ''
    const path = /^repo:/m.test(origin) ? undefined : textOrNothing(fieldsOf(loadYaml(origin)[0]).path)
    const file = path === undefined ? ownFile : join(top.directory, relative(topOnDisk, resolve(wrapper, path)))
    return placedAt(withoutOrigin(object), file, top.files.get(file))
  })
  const unfinished = objects.filter(isUnfinished)
  const built = inputFileOf(
    { objects: objects.filter((located) => !unfinished.includes(located)), others: [], warnings: [] },
    CHECKING,
  )
  const onlyCompared = unfinished.map((located) => ({ ...located, object: { unfinished: located.object } }))
  return ok({
    ...built,
    remainders: [...(built.remainders ?? []), ...onlyCompared],
    findings: [...built.findings, ...unfinished.map(({ place }) => templateFinding(place.file))],
  })
}

export function buildAll(tops: Top[], builder: Builder, worktree: Worktree): Promise<Result<InputFile>[]> {
  const paths = [...new Set(tops.flatMap(({ files }) => [...files.keys()]))]
  return worktree.onDisk(paths, (workplace) => Promise.all(tops.map((top) => build(top, builder, workplace))))
}
