import { readdir, readFile } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { GROUP } from '../../schemas/kubernetes.js'

// A must-gather, or the output of `oc adm inspect`, holds thousands of files, of which few are inputs.

export const CLUSTER_SCOPED = 'cluster-scoped-resources'

const GROUPS_OF_A_DUMP = [GROUP, 'core', 'config.openshift.io']
const RESOURCES = ['machineconfigs', 'machineconfigpools', 'controllerconfigs']
/** What `oc adm must-gather` writes beside the directory of each image. */
const MARKS_OF_A_BUNDLE = ['timestamp', 'event-filter.html', 'must-gather.logs']
const NAME_OF_A_BUNDLE = /^must-gather\.local\b/
/** An image's directory is looked for as deep as `case/must-gather.local.123/IMAGE`. */
const DEEPEST_LEVEL = 3
/** As Go prints a time: `2026-06-01 09:30:00.123456789 +0200 CEST m=+0.1`. */
const GO_TIME = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d\d)(\d\d)/gm
const RENDERED_CONFIG = /^machineconfigs\/(rendered-[^/]+)\.yaml$/

/** All paths are relative to the directory that was searched. */
export interface MustGathers {
  /** The directories that hold `cluster-scoped-resources`. */
  roots: string[]
  /** The roots, and the bundles around them, whose other directories come from other images. */
  areas: string[]
}

const isWithin = (path: string, directory: string): boolean =>
  directory === '.' || path === directory || path.startsWith(`${directory}/`)

/** A directory that cannot be read is reported by the scan for manifests. */
const entriesOf = (directory: string) => readdir(directory, { withFileTypes: true }).catch(() => [])

async function isRoot(directory: string, names: string[]): Promise<boolean> {
  if (!names.includes(CLUSTER_SCOPED)) return false
  const groups = await entriesOf(join(directory, CLUSTER_SCOPED))
  return groups.some(({ name }) => GROUPS_OF_A_DUMP.includes(name))
}

export async function findMustGathers(top: string, skips: (path: string) => boolean): Promise<MustGathers> {
  const found: MustGathers = { roots: [], areas: [] }
  async function search(relative: string, level: number): Promise<void> {
    const directory = join(top, relative)
    const entries = await entriesOf(directory)
    const names = entries.map(({ name }) => name)
    if (await isRoot(directory, names)) {
      found.roots.push(relative)
      found.areas.push(relative)
      return
    }
    if (level === DEEPEST_LEVEL) return
    const children = entries
      .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
      .map(({ name }) => posix.join(relative, name))
    for (const child of children) if (!skips(child)) await search(child, level + 1)
    const isBundle =
      NAME_OF_A_BUNDLE.test(posix.basename(directory)) || MARKS_OF_A_BUNDLE.some((mark) => names.includes(mark))
    if (isBundle && children.some((child) => found.roots.includes(child))) found.areas.push(relative)
  }
  await search('.', 0)
  return found
}

const inputFolderOf = (root: string): string => posix.join(root, CLUSTER_SCOPED, GROUP)

/** Tests whether a path is in a must-gather, and is neither an input nor on the way to one. */
export function unrelatedIn({ roots, areas }: MustGathers): (path: string) => boolean {
  const inputs = roots.flatMap((root) => RESOURCES.map((resource) => `${inputFolderOf(root)}/${resource}`))
  const isRelated = (path: string): boolean =>
    inputs.some((input) => isWithin(input, path) || isWithin(path, input) || path === `${input}.yaml`)
  return (path) => areas.some((area) => isWithin(path, area)) && !isRelated(path)
}

/** The name of the rendered config that a file of a must-gather holds, if it holds one. */
export function renderedConfigAt(path: string, { roots }: MustGathers): string | undefined {
  const folder = roots.map(inputFolderOf).find((candidate) => isWithin(path, candidate))
  return folder && RENDERED_CONFIG.exec(posix.relative(folder, path))?.[1]
}

/** When the gathering ended. Its `timestamp` files have a line for each start and each end. */
export async function timeTaken(roots: string[]): Promise<number | undefined> {
  const files = roots.flatMap((root) => [join(root, 'timestamp'), join(root, '..', 'timestamp')])
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')))
  const lines = [...texts.join('\n').matchAll(GO_TIME)]
  const times = lines.map(([, date, time, hours, minutes]) => Date.parse(`${date}T${time}${hours}:${minutes}`))
  return times.filter(Number.isFinite).sort((a, b) => b - a)[0]
}
