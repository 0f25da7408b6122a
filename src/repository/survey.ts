// Finds the clusters that a repository describes, on one side of a change or on both.
import { realpath } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { finding, isError, ok, strictly, type Finding, type Result } from '../core/finding.js'
import { sha256, valueAt } from '../core/json.js'
import { plural, some } from '../core/wording.js'
import { repositoryOf } from '../files/git.js'
import type { Worktree } from '../files/worktree.js'
import type { Located } from '../kubernetes/objects.js'
import { comesFromACluster } from '../sources/file-objects.js'
import { CHECKING, comparedAsText, type InputFile } from '../sources/input-file.js'
import { readInDirectory, type SourceFile, type Sources } from '../sources/read-inputs.js'
import { type Entry, variantsOf } from './alternatives.js'
import { findKustomizations, type Top } from './kustomizations.js'
import { buildAll, findBuilder } from './kustomize.js'
import { fromButane, ignitionFindings } from './machines.js'
import { mentionsMachineConfiguration, sift } from './sift.js'

export interface Checkout extends Sources {
  /** Paths of the two sides agree from here on. */
  root: string
  worktree: Worktree
  /** Set if the user named several paths. */
  isComposed?: boolean
}

/** What is applied to one cluster. */
export interface Cluster {
  /** Its directory. Empty for the manifests outside kustomize, if they have no alternatives. */
  name: string
  /** Its files after the change, and then those before it. */
  sides: InputFile[][]
}

export interface Survey {
  clusters: Cluster[]
  /** For each side, the findings that belong to no cluster. */
  findings: Finding[][]
  /** How many Ignition and Butane configs were judged as machines of their own. */
  machines: number
}

interface Side {
  root: string
  worktree: Worktree
  tops: Map<string, Top>
  loose: SourceFile[]
  machines: number
  findings: Finding[]
}

const isDump = ({ objects }: InputFile): boolean => objects.some(comesFromACluster)

/** A repository may keep a dump as an example or as test data. Anywhere else, a dump is what is meant. */
export async function isRepository({ files, mustGathers, root, isComposed }: Checkout): Promise<boolean> {
  const dumps = files.filter(isDump)
  if (mustGathers.length + dumps.length === 0) return true
  const isStored = ({ object }: Located): boolean => valueAt(object, ['metadata', 'uid']) !== undefined
  const written = files.filter((file) => !isDump(file) && !file.objects.some(isStored))
  if (isComposed || written.length <= files.length - written.length) return false
  const hasOnlyPods =
    mustGathers.length === 0 &&
    dumps.every(({ objects }) => objects.filter(comesFromACluster).every(({ object }) => object.kind === 'Pod'))
  return hasOnlyPods || (await repositoryOf(root)) === (await realpath(root).catch(() => root))
}

const note = (message: string, remedy: string): Finding => finding('note', 'not-checked', message, undefined, remedy)

/** Objects for nodes whose kinds are too common to tell by. */
const OTHER_NODE_OBJECT = /^kind: *["']?(ClusterVersion|Node)["']?\s*$|\b(user-ca-bundle|cloud-provider-config)\b/m

const isForNodes = (text: string): boolean => mentionsMachineConfiguration(text) || OTHER_NODE_OBJECT.test(text)

const reachesNodes = ({ files }: Top): boolean => [...files.values()].some((bytes) => isForNodes(bytes.toString()))

async function sideOf({ files: all, mustGathers, root, worktree }: Checkout): Promise<Side> {
  const dumps = mustGathers.length + all.filter(isDump).length
  const files = all.filter((file) => !isDump(file))
  const { tops, owned } = await findKustomizations(files, worktree)
  const isOwned = ({ path }: SourceFile): boolean => owned.has(join(path))
  const sifted = sift(files.filter((file) => !isOwned(file)))
  const built = await fromButane(sifted.butane, files, worktree)
  const unseen = tops.filter((top) => top.hasOutsideParts && !reachesNodes(top)).map(({ directory }) => directory)
  const findings = [...sifted.findings, ...built.findings, ...sifted.ignition.flatMap(ignitionFindings)]
  if (dumps > 0)
    findings.push(note(`${plural(dumps, 'dump')} of a cluster left out`, 'To check one, give its own path.'))
  if (unseen.length > 0) {
    const message = `${plural(unseen.length, 'kustomization')} with no machine configuration here, but with remote bases, charts or plugins, not built: ${some(unseen, ', ', 2)}`
    findings.push(note(message, 'If those hold machine configuration, build it and check the result.'))
  }
  const byName = new Map(tops.filter(reachesNodes).map((top) => [relative(root, top.directory) || '.', top]))
  return {
    root,
    worktree,
    tops: byName,
    loose: [...sifted.manifests, ...built.manifests],
    findings,
    machines: sifted.ignition.length + built.machines,
  }
}

/** What is left to judge if a kustomization cannot be built. Its other files are only compared. */
function asWritten({ files, resources }: Top, findings: Finding[]): InputFile[] {
  const read = resources.flatMap((path) =>
    [files.get(path) ?? []].flat().map((bytes) => readInDirectory(ok(bytes), path, { ...CHECKING, surveys: true }, 0)),
  )
  const sifted = sift(read)
  findings.push(...sifted.findings.filter(({ severity }) => severity !== 'note'))
  const patches = [...files].filter(([path, bytes]) => !resources.includes(path) && isForNodes(bytes.toString()))
  return [...sifted.manifests, ...patches.map(([path, bytes]) => comparedAsText(ok(bytes), path))]
}

const contentsOf = ({ files, directory }: Top): unknown =>
  new Map([...files].map(([path, bytes]) => [relative(directory, path), bytes]))

/** For each side, the builds by name. One whose files the change leaves alone is built once. */
async function buildsOf(sides: Side[]): Promise<Map<string, Result<InputFile>>[]> {
  const builder = findBuilder()
  const builds: Map<string, Result<InputFile>>[] = []
  for (const { tops, worktree } of sides) {
    const isUntouched = ([name, top]: [string, Top]): boolean => {
      const changed = sides[0]?.tops.get(name)
      return builds.length > 0 && changed !== undefined && isDeepStrictEqual(contentsOf(changed), contentsOf(top))
    }
    const wanted = [...tops].filter((entry) => !isUntouched(entry))
    const results =
      builder && wanted.length > 0
        ? await buildAll(
            wanted.map(([, top]) => top),
            builder,
            worktree,
          )
        : []
    const reused = [...(builds[0] ?? [])].filter(([name]) => tops.has(name))
    builds.push(
      new Map([
        ...reused,
        ...wanted.flatMap(([name], index) => [results[index] ?? []].flat().map((result) => [name, result] as const)),
      ]),
    )
  }
  return builds
}

async function kustomizedClusters(sides: Side[]): Promise<Cluster[]> {
  const names = [...new Set(sides.flatMap(({ tops }) => [...tops.keys()]))].sort()
  const builds = await buildsOf(sides)
  if (names.length > 0 && !findBuilder()) {
    const message = `${plural(names.length, 'kustomization')} not built, so patches are not checked: neither kustomize, kubectl nor oc is on the PATH`
    for (const { findings } of sides) findings.push(note(message, 'Install one of them.'))
  }
  return names.map((name) => {
    const results = builds.map((byName) => byName.get(name))
    const isBrokenByChange = results[0]?.ok === false && results[1]?.ok === true
    const isBuilt = sides.every(({ tops }, index) => !tops.has(name) || results[index]?.ok)
    const files = sides.map(({ tops, findings }, index): InputFile[] => {
      const [top, result] = [tops.get(name), results[index]]
      if (result?.ok === false) findings.push(...result.findings.map(strictly(isBrokenByChange)))
      if (!top) return []
      return isBuilt && result?.ok ? [result.value] : asWritten(top, findings)
    })
    return { name, sides: files }
  })
}

function looseClusters(sides: Side[]): Cluster[] {
  const entries = sides.flatMap(({ root, loose }, side) =>
    loose.map((file): Entry => ({
      side,
      file,
      folders: dirname(relative(root, file.path) || '.')
        .split('/')
        .filter((name) => name !== '.'),
    })),
  )
  return variantsOf(entries).map(({ name, entries: own }) => ({
    name,
    sides: sides.map((_, side) => own.filter((entry) => entry.side === side).map(({ file }) => file)),
  }))
}

/** A file that is broken, and that the change leaves alone, must not keep the rest from being judged. */
function withoutOldWrecks(sides: Side[]): Side[] {
  const [next, old] = sides
  if (!next || !old) return sides
  const isWreck = ({ findings, objects }: SourceFile): boolean => objects.length === 0 && findings.some(isError)
  const keyOf = ({ root }: Side, { path, bytes }: SourceFile): string =>
    `${relative(root, path)} ${bytes && sha256(bytes)}`
  const keys = sides.map((side) => new Set(side.loose.filter(isWreck).map((file) => keyOf(side, file))))
  return sides.map((side) => {
    const wrecks = side.loose.filter((file) => isWreck(file) && keys.every((own) => own.has(keyOf(side, file))))
    return {
      ...side,
      loose: side.loose.filter((file) => !wrecks.includes(file)),
      findings: [...side.findings, ...wrecks.flatMap(({ findings }) => findings)],
    }
  })
}

/** If one kustomization goes and one comes, the cluster has moved, and has not lost or gained all its configuration. */
function withMove(sides: Side[]): Side[] {
  const [next, old] = sides
  if (!next || !old) return sides
  const onlyIn = (one: Side, other: Side): string[] => [...one.tops.keys()].filter((name) => !other.tops.has(name))
  const [[to, ...moreAdded], [from, ...moreRemoved]] = [onlyIn(next, old), onlyIn(old, next)]
  if (!to || !from || moreAdded.length + moreRemoved.length > 0) return sides
  return [next, { ...old, tops: new Map([...old.tops].map(([name, top]) => [name === from ? to : name, top])) }]
}

/** The checkouts are that after the change, and then that before it. */
export async function survey(checkouts: Checkout[]): Promise<Survey> {
  const found: Side[] = []
  for (const checkout of checkouts) found.push(await sideOf(checkout))
  const sides = withMove(withoutOldWrecks(found))
  const clusters = [...(await kustomizedClusters(sides)), ...looseClusters(sides)]
  return { clusters, findings: sides.map(({ findings }) => findings), machines: sides[0]?.machines ?? 0 }
}
