// Reads the files of a Git revision into memory. Nothing is checked out, so no secret is left on a disk.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from 'node:path'
import { promisify } from 'node:util'
import { LIMITS } from '../core/limits.js'
import { groupBy } from '../core/lists.js'

/** A repository, or a submodule of it. */
interface Repository {
  /** The arguments that make Git work on it. */
  location: string[]
  revision: string
  /** Where it is below the top. */
  prefix: string
}

export interface GitEntry {
  kind: 'file' | 'link' | 'directory' | 'submodule'
  id: string
  /** Relative to the top, and without links. */
  path: string
  repository: Repository
}

const KINDS_BY_MODE: Record<string, GitEntry['kind']> = { '040000': 'directory', 120000: 'link', 160000: 'submodule' }
const TREE_LINE = /^(\d+) \w+ (\w+)\t(.*)$/s
const MOST_LINKS = 40

async function git(args: string[], input = ''): Promise<Buffer> {
  const running = promisify(execFile)('git', args, { encoding: 'buffer', maxBuffer: LIMITS.archiveBytes })
  running.child.stdin?.on('error', () => undefined).end(input)
  return (await running).stdout
}

const gitText = async (args: string[], input?: string): Promise<string> => (await git(args, input)).toString().trimEnd()

/** Undefined outside a Git repository. */
export function repositoryOf(path: string): Promise<string | undefined> {
  const directory = existsSync(`${path}/`) ? path : dirname(path)
  return gitText(['-C', directory, 'rev-parse', '--show-toplevel']).catch(() => undefined)
}

const leadsUp = (path: string): boolean => path.split('/')[0] === '..'

/** Where a path lies in the repository. Links are followed only up to there, since a revision has links of its own. */
export async function pathInRepository(path: string, top: string): Promise<string | undefined> {
  const names = resolve(path).split(sep)
  for (let count = 1; count <= names.length; count++) {
    const reached = relative(top, await realpath(names.slice(0, count).join(sep) || sep).catch(() => sep))
    if (!leadsUp(reached)) return posix.join(reached, ...names.slice(count))
  }
  return undefined
}

/** Why a path cannot be read as the revision had it. */
export class UnreadablePath extends Error {}

/** Each blob follows a line with its id, its type and its size. One that is missing has no size. */
function blobsIn(batch: Buffer): (Buffer | undefined)[] {
  const blobs: (Buffer | undefined)[] = []
  for (let at = 0; at < batch.length;) {
    const start = batch.indexOf('\n', at) + 1
    const size = Number(batch.toString('latin1', at, start).split(' ')[2])
    blobs.push(Number.isNaN(size) ? undefined : batch.subarray(start, start + size))
    at = Number.isNaN(size) ? start : start + size + 1
  }
  return blobs
}

export class Revision {
  /** By directory, and then by name. */
  readonly #entries = new Map<string, Map<string, GitEntry>>()
  readonly #root: GitEntry

  private constructor(
    private readonly top: string,
    revision: string,
  ) {
    const repository = { location: ['-C', top], revision, prefix: '.' }
    this.#root = { kind: 'directory', id: revision, path: '.', repository }
  }

  /** Undefined if the repository has no such revision. */
  static async open(top: string, name: string): Promise<Revision | undefined> {
    const revision = new Revision(top, name)
    return (await revision.#load(revision.#root.repository)) ? revision : undefined
  }

  /** What a path leads to, through links and submodules. Undefined if the revision has nothing there. */
  async find(path: string, linksLeft = MOST_LINKS): Promise<GitEntry | undefined> {
    let entry: GitEntry | undefined = this.#root
    for (const name of path.split('/').filter((part) => part !== '' && part !== '.')) {
      if (!entry) return undefined
      if (name === '..') entry = await this.#findOnDisk(join(this.top, entry.path, '..'), linksLeft)
      else entry = (await this.entriesOf(entry)).get(name)
      if (entry?.kind === 'link') entry = await this.#follow(entry, linksLeft)
    }
    return entry
  }

  async entriesOf(directory: GitEntry): Promise<Map<string, GitEntry>> {
    if (directory.kind === 'submodule' && !this.#entries.has(directory.path)) await this.#loadSubmodule(directory)
    return this.#entries.get(directory.path) ?? new Map()
  }

  /** The files as a checkout would have them, so through a filter such as git-crypt if they have one. */
  async read(files: GitEntry[]): Promise<Map<GitEntry, Buffer | UnreadablePath>> {
    const contents = new Map<GitEntry, Buffer | UnreadablePath>()
    for (const [{ location, prefix }, own] of groupBy(files, ({ repository }) => repository)) {
      const pathOf = ({ path }: GitEntry): string => posix.relative(prefix, path)
      const attributes = await gitText(
        [...location, 'check-attr', '--stdin', '-z', 'filter'],
        own.map(pathOf).join('\0'),
      )
      const filters = attributes.split('\0').filter((_, index) => index % 3 === 2)
      const blobs = blobsIn(await git([...location, 'cat-file', '--batch'], own.map(({ id }) => `${id}\n`).join('')))
      for (const [index, file] of own.entries()) {
        const filtered = (): Promise<Buffer | UnreadablePath> =>
          git([...location, 'cat-file', '--filters', `--path=${pathOf(file)}`, file.id]).catch(
            () => new UnreadablePath(`its Git filter ${filters[index]} fails`),
          )
        const blob = blobs[index] ?? new UnreadablePath('this clone does not have its contents')
        contents.set(file, filters[index] === 'unspecified' ? blob : await filtered())
      }
    }
    return contents
  }

  async #load(repository: Repository): Promise<boolean> {
    const { location, revision, prefix } = repository
    const args = [...location, 'ls-tree', '-r', '-t', '-z', '--full-tree', '--end-of-options', revision]
    const listing = await gitText(args).catch(() => undefined)
    for (const line of listing?.split('\0') ?? []) {
      const [, mode = '', id, name = ''] = TREE_LINE.exec(line) ?? []
      if (id === undefined) continue
      const path = posix.join(prefix, name)
      const siblings = this.#entries.get(posix.dirname(path)) ?? new Map<string, GitEntry>()
      siblings.set(posix.basename(path), { kind: KINDS_BY_MODE[mode] ?? 'file', id, path, repository })
      this.#entries.set(posix.dirname(path), siblings)
    }
    return listing !== undefined
  }

  /** Git keeps the history of a submodule that was removed, under the name that it had. */
  async #keptRepositoryOf({ path, repository }: GitEntry): Promise<string> {
    const { location, revision, prefix } = repository
    const settings = await gitText([...location, 'config', '--list', '--blob', `${revision}:.gitmodules`]).catch(
      () => '',
    )
    const ending = `.path=${posix.relative(prefix, path)}`
    const name = settings
      .split('\n')
      .find((line) => line.endsWith(ending))
      ?.slice('submodule.'.length, -ending.length)
    return join(await gitText([...location, 'rev-parse', '--absolute-git-dir']), 'modules', name ?? path)
  }

  async #loadSubmodule(submodule: GitEntry): Promise<void> {
    const { id: revision, path: prefix, repository: parent } = submodule
    const checkout = join(this.top, prefix)
    const isCheckedOut = existsSync(join(checkout, '.git'))
    const staged = await gitText([
      ...parent.location,
      'ls-files',
      '--stage',
      '--',
      posix.relative(parent.prefix, prefix),
    ])
    // The checkout shows none of its files either, so the two agree.
    if (!isCheckedOut && staged.includes(revision)) return
    const location = isCheckedOut
      ? ['-C', checkout]
      : ['--git-dir', await this.#keptRepositoryOf(submodule), '--work-tree', this.top]
    if (await this.#load({ location, revision, prefix })) return
    throw new UnreadablePath(`it is a submodule whose commit ${revision} has not been fetched`)
  }

  async #follow({ id, path, repository }: GitEntry, linksLeft: number): Promise<GitEntry | undefined> {
    if (linksLeft === 0) throw new UnreadablePath('its symbolic links form a loop')
    const target = (await git([...repository.location, 'cat-file', 'blob', id])).toString()
    const joined = `${posix.dirname(path)}/${target}`
    const leavesTree = isAbsolute(target) || leadsUp(posix.normalize(joined))
    if (leavesTree) return this.#findOnDisk(resolve(this.top, posix.dirname(path), target), linksLeft - 1)
    return this.find(joined, linksLeft - 1)
  }

  async #findOnDisk(path: string, linksLeft: number): Promise<GitEntry | undefined> {
    const within = await pathInRepository(path, this.top)
    if (within === undefined) throw new UnreadablePath('it is a link that leads out of the repository')
    return this.find(within, linksLeft)
  }
}
