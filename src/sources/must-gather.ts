// A must-gather, or the output of `oc adm inspect`, holds thousands of files, of which few are inputs.
import { basename, posix } from 'node:path'
import { text } from 'node:stream/consumers'
import { GROUP } from '../../schemas/kubernetes.js'
import { codeOf } from '../core/errors.js'
import { ok } from '../core/finding.js'
import { cannotRead } from '../files/listing.js'
import type { Contents } from '../files/read.js'
import { KINDS } from '../kubernetes/kinds.js'
import { type ApiResource, groupOf, type IsNeeded, type LogFile, pluralOf } from '../kubernetes/objects.js'
import { CONTROLLER_CONFIGS, MACHINE_CONFIGS, POOLS } from '../machineconfig/objects.js'
import type { FileTree, TreeEntry } from './file-tree.js'
import type { InputFile } from './input-file.js'

export const CLUSTER_SCOPED = 'cluster-scoped-resources'
const GROUPS_OF_A_DUMP = [GROUP, 'core', 'config.openshift.io']

/** What `oc adm must-gather` writes beside the directory of each image. */
export const MARKS_OF_A_BUNDLE = ['timestamp', 'event-filter.html', 'must-gather.logs']
const NAME_OF_A_BUNDLE = /^must-gather\.local\b/

/** An image's directory is looked for as deep as `case/must-gather.local.123/IMAGE`. */
const DEEPEST_LEVEL = 3

/** As Go prints a time: `2026-06-01 09:30:00.123456789 +0200 CEST m=+0.1`. */
const GO_TIME = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d\d)(\d\d)/gm

const WORTH_KEEPING = [
  /(^|\/)timestamp$/,
  new RegExp(
    `(^|/)${CLUSTER_SCOPED}/(${[...new Set(KINDS.map(({ group }) => group || 'core'))].join('|')})/.*\\.yaml$`,
  ),
  /(^|\/)namespaces\/openshift-machine-(api|config-operator|config-observer)\/.*(\.yaml$|\/machine-config-(server|controller)\/logs\/)/,
  /(^|\/)namespaces\/[^/]+\/(policy\/poddisruptionbudgets.*|core\/pods)\.yaml$/,
]

/** Whether a file of an archive may be needed. */
export const isWorthKeeping = (path: string): boolean => WORTH_KEEPING.some((pattern) => pattern.test(path))

export const isRarelyNeeded = (path: string): boolean =>
  /\/machineconfigs\/rendered-[^/]*$|\/core\/pods\.yaml$/.test(path)

/** All paths are relative to the top of the tree. */
export interface FoundMustGathers {
  /** The directories that hold `cluster-scoped-resources`. */
  roots: string[]
  /** The roots, and the bundles around them, whose other directories come from other images. */
  areas: string[]
}

const isWithin = (path: string, directory: string): boolean =>
  directory === '.' || path === directory || path.startsWith(`${directory}/`)

export async function findMustGathers(tree: FileTree): Promise<FoundMustGathers> {
  const found: FoundMustGathers = { roots: [], areas: [] }
  // A directory that cannot be read is reported by the scan for manifests.
  const entriesOf = (folder: string): Promise<TreeEntry[]> => tree.entriesOf(folder).catch(() => [])

  async function search(folder: string, level: number): Promise<void> {
    const entries = await entriesOf(folder)
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted)
    const groups = has(CLUSTER_SCOPED) ? await entriesOf(posix.join(folder, CLUSTER_SCOPED)) : []
    if (groups.some(({ name }) => GROUPS_OF_A_DUMP.includes(name))) {
      found.roots.push(folder)
      found.areas.push(folder)
      return
    }
    if (level === DEEPEST_LEVEL) return
    const children = entries.filter(({ isFile }) => !isFile).map(({ name }) => posix.join(folder, name))
    for (const child of children) await search(child, level + 1)
    const isBundle = NAME_OF_A_BUNDLE.test(basename(tree.shown(folder))) || MARKS_OF_A_BUNDLE.some(has)
    if (isBundle && children.some((child) => found.roots.includes(child))) found.areas.push(folder)
  }

  await search('.', 0)
  return found
}

export const isInMustGather = (path: string, { areas }: FoundMustGathers): boolean =>
  areas.some((area) => isWithin(path, area))

/** A resource is a list in this path's `.yaml` file, or a folder with a file for each object. */
function folderOf(root: string, resource: ApiResource<unknown>): string {
  const scope = resource.namespace ? `namespaces/${resource.namespace}` : CLUSTER_SCOPED
  return posix.join(root, scope, groupOf(resource.apiVersion) ?? 'core', pluralOf(resource))
}

/** Whether a path holds pools, MachineConfigs or the ControllerConfig of a must-gather, or leads to them. */
export function leadsToManifests(path: string, { roots }: FoundMustGathers): boolean {
  const folders = roots.flatMap((root) =>
    [POOLS, MACHINE_CONFIGS, CONTROLLER_CONFIGS].map((resource) => folderOf(root, resource)),
  )
  return folders.some((folder) => isWithin(folder, path) || isWithin(path, folder) || path === `${folder}.yaml`)
}

/** Clusters keep hundreds. Of all objects, only a rendered config can be passed over by its name alone. */
export const isOldRenderedConfig = (name: string, isNeeded: IsNeeded | undefined): boolean =>
  name.startsWith('rendered-') && isNeeded?.({ name }) === false

/** The directory of one image, whose files are read when they are asked for. */
export class MustGather {
  constructor(
    private readonly tree: FileTree,
    private readonly root: string,
    private readonly readFile: (contents: Contents, path: string) => InputFile,
  ) {}

  /** One at a time, since there can be thousands. */
  async *filesOf(
    resource: ApiResource<unknown>,
    isNeeded?: IsNeeded,
    cut = (bytes: Buffer): Buffer => bytes,
  ): AsyncGenerator<InputFile> {
    if (resource.isInEveryNamespace && !resource.namespace) {
      for (const namespace of await this.#namesIn(posix.join(this.root, 'namespaces')))
        yield* this.filesOf({ ...resource, namespace })
      return
    }
    const folder = folderOf(this.root, resource)

    const isSkipped = (name: string): boolean => isOldRenderedConfig(name, isNeeded)
    try {
      const names = (await this.#namesIn(folder)).filter((name) => name.endsWith('.yaml'))
      const files = names.filter((name) => !isSkipped(basename(name, '.yaml'))).map((name) => `${folder}/${name}`)
      if (await this.#has(`${folder}.yaml`)) files.unshift(`${folder}.yaml`)
      if (resource.kind === 'Pod') files.push(...(await this.#podFiles(resource.namespace)))
      for await (const [file, contents] of this.tree.read(files))
        yield this.readFile(contents.ok ? ok(cut(contents.value)) : contents, this.tree.shown(file))
    } catch (error) {
      if (!codeOf(error)) throw error
      yield this.readFile(cannotRead(this.tree.shown(folder), error), this.tree.shown(folder))
    }
  }

  /** Whether it would have such objects, if the cluster had any. It has no file for a kind without objects. */
  async gathers(resource: ApiResource<unknown>): Promise<boolean> {
    const { namespace, kind } = resource
    if (!namespace) return false
    const isAlwaysListed = kind === 'ConfigMap' || kind === 'Secret'
    const path = isAlwaysListed
      ? `${folderOf(this.root, resource)}.yaml`
      : posix.join(this.root, 'namespaces', namespace)
    return this.#has(path).catch(() => false)
  }

  async logFiles(namespace: string, container: string): Promise<LogFile[]> {
    const pods = posix.join(this.root, 'namespaces', namespace, 'pods')
    const found: LogFile[] = []
    for (const pod of await this.#namesIn(pods)) {
      const logs = posix.join(pods, pod, container, container, 'logs')
      const rotated = (await this.#namesIn(`${logs}/rotated`)).map((name) => `rotated/${name}`)
      for (const name of [...(await this.#namesIn(logs)), ...rotated].filter((entry) => entry !== 'rotated')) {
        const file = `${logs}/${name}`
        found.push({ pod, name, modifiedAt: await this.tree.modifiedAt(file), open: () => this.tree.open(file) })
      }
    }
    return found
  }

  /** When the gathering ended. Its `timestamp` files have a line for each start and each end. */
  async timesTaken(): Promise<number[]> {
    const files = [this.root, posix.join(this.root, '..')].map((folder) => posix.join(folder, 'timestamp'))
    const texts = await Promise.all(files.map((file) => text(this.tree.open(file)).catch(() => '')))
    const lines = [...texts.join('\n').matchAll(GO_TIME)]
    return lines
      .map(([, date, time, hours, minutes]) => Date.parse(`${date}T${time}${hours}:${minutes}`))
      .filter(Number.isFinite)
  }

  async #podFiles(namespace = ''): Promise<string[]> {
    const pods = posix.join(this.root, 'namespaces', namespace, 'pods')
    const files = (await this.#namesIn(pods)).map((pod) => `${pods}/${pod}/${pod}.yaml`)
    const exists = await Promise.all(files.map((file) => this.#has(file)))
    return files.filter((_, index) => exists[index])
  }

  async #namesIn(folder: string): Promise<string[]> {
    return (await this.tree.entriesOf(folder)).map(({ name }) => name).sort()
  }

  async #has(path: string): Promise<boolean> {
    return (await this.#namesIn(posix.dirname(path))).includes(posix.basename(path))
  }
}
