import { type Dirent, stat } from 'node:fs'
import { readdir, readFile, realpath } from 'node:fs/promises'
import { dirname, extname, join, posix, resolve } from 'node:path'
import { promisify } from 'node:util'
import { Minimatch } from 'minimatch'
import { causeOf, codeOf } from '../core/errors.js'
import { failed, type Failure, finding } from '../core/finding.js'

/** A path that could not be examined or read. */
export interface FileFailure extends Failure {
  /** The system's name for the error, such as ENOENT. */
  errno?: string
}

/** What a search for files found. */
export interface Listing {
  files: string[]
  /** Directories and links that could not be followed. They might hold anything. */
  failures: Map<string, FileFailure>
  /** The real paths of the directories in which the files can change. */
  directories: string[]
  /** Where the search began. It may be a link that is swapped. */
  root?: string
}

export const listingOf = (files: string[]): Listing => ({ files, failures: new Map(), directories: [] })

export const isMissing = (error: unknown): boolean => codeOf(error) === 'ENOENT'

/** The `stat` of node:fs/promises takes more than twice the processor time, which counts with thousands of files. */
export const statOf = promisify(stat)

export function cannotRead(file: string, error: unknown): FileFailure {
  const code = isMissing(error) ? 'missing-input' : 'unreadable'
  const message = `cannot be read: ${causeOf(error)}`
  const found = finding('error', code, message, { file, path: [] }, 'Check the path and its permissions.')
  return { ...failed(found), errno: codeOf(error) }
}

/** Both tests get a path that is relative to the root, such as `pools/worker.yaml`. */
export interface Selection {
  wants: (file: string) => boolean
  /** A file, directory or link that it accepts is not examined at all. */
  skips?: (path: string) => boolean
}

interface Location {
  /** As the user would write it. */
  path: string
  relative: string
  /** With every link resolved. */
  real: string
}

/** A broken link can stand for a directory, unless its name is that of a document or a log. */
export const PLAINLY_NO_DIRECTORY = /\.(md|adoc|txt|log)$/i

/** Hidden names are version control, editors' locks, and the inner folders of a mounted ConfigMap. */
const isHidden = ({ name }: Dirent): boolean => name.startsWith('.')

function brokenLink(file: string, error: unknown): FileFailure {
  const code = isMissing(error) ? 'missing-input' : 'unreadable'
  const message = `is a link whose target cannot be read: ${causeOf(error)}`
  const remedy = 'Restore the target and its permissions, remove the link, or skip it with --exclude.'
  return { ...failed(finding('error', code, message, { file, path: [] }, remedy)), errno: codeOf(error) }
}

export const LINK_AS_TEXT = {
  what: 'holds only a path, as does a symbolic link that was checked out as text',
  remedy: 'Check it out again with `git config core.symlinks true`, or put a copy of its target in its place.',
}
const LONGEST_PATH = 4096

/** Such a file hides a whole directory, and its name has no ending by which it would be read. */
async function isDirectoryLinkAsText(file: string): Promise<boolean> {
  try {
    const { size } = await statOf(file)
    if (size === 0 || size > LONGEST_PATH) return false
    return (await statOf(resolve(dirname(file), await readFile(file, 'utf8')))).isDirectory()
  } catch {
    return false
  }
}

/** Joins paths once for a directory, since doing so for each of thousands of entries slows a scan down. */
function locatorIn(directory: Location): (name: string) => Location {
  const prefixOf = (path: string): string => join(path, '_').slice(0, -1)
  const path = prefixOf(directory.path)
  const relative = prefixOf(directory.relative)
  const real = prefixOf(directory.real)
  return (name) => ({ path: path + name, relative: relative + name, real: real + name })
}

class Walk {
  readonly #files: string[] = []
  readonly #failures = new Map<string, FileFailure>()
  readonly #directories = new Set<string>()
  readonly #visited = new Set<string>()

  constructor(private readonly selection: Selection) {}

  async from(root: string): Promise<Listing> {
    try {
      await this.#enter({ path: root, relative: '', real: await realpath(root) })
    } catch (error) {
      this.#failures.set(root, cannotRead(root, error))
    }
    return { files: this.#files, failures: this.#failures, directories: [...this.#directories], root }
  }

  #isFirstVisit({ real }: Location): boolean {
    if (this.#visited.has(real)) return false
    this.#visited.add(real)
    return true
  }

  async #enter(directory: Location): Promise<void> {
    if (!this.#isFirstVisit(directory)) return
    const entries = await readdir(directory.path, { withFileTypes: true }).catch((error: unknown) => {
      this.#failures.set(directory.path, cannotRead(directory.path, error))
      return []
    })
    this.#directories.add(directory.real)
    const locate = locatorIn(directory)
    for (const entry of entries) {
      const location = locate(entry.name)
      if (isHidden(entry) || this.selection.skips?.(location.relative)) continue
      if (entry.isSymbolicLink()) await this.#follow(location)
      else if (entry.isDirectory()) await this.#enter(location)
      else if (!this.#add(location) && entry.isFile() && !extname(entry.name)) await this.#addIfLink(location)
    }
  }

  async #follow(link: Location): Promise<void> {
    try {
      const target = { ...link, real: await realpath(link.path) }
      if ((await statOf(link.path)).isDirectory()) return await this.#enter(target)
      if (this.#add(target)) this.#directories.add(dirname(target.real))
    } catch (error) {
      if (!PLAINLY_NO_DIRECTORY.test(link.path)) this.#failures.set(link.path, brokenLink(link.path, error))
    }
  }

  async #addIfLink({ path }: Location): Promise<void> {
    if (!(await isDirectoryLinkAsText(path))) return
    const { what, remedy } = LINK_AS_TEXT
    this.#failures.set(path, failed(finding('error', 'unreadable', what, { file: path, path: [] }, remedy)))
  }

  #add(file: Location): boolean {
    const isListed = this.selection.wants(file.relative) && this.#isFirstVisit(file)
    if (isListed) this.#files.push(file.path)
    return isListed
  }
}

/** The wanted files at any depth. It follows links, and lists a file once however many paths lead to it. */
export const listDirectory = (root: string, selection: Selection): Promise<Listing> => new Walk(selection).from(root)

/** The wanted names directly in these folders. A folder that does not exist is empty. */
export async function listFolders(folders: string[], wants: (name: string) => boolean): Promise<Listing> {
  const listing = listingOf([])
  for (const folder of folders) {
    try {
      const entries = await readdir(folder, { withFileTypes: true })
      const wanted = entries.filter((entry) => !isHidden(entry) && wants(entry.name))
      listing.files.push(...wanted.map(({ name }) => join(folder, name)))
      listing.directories.push(await realpath(folder))
    } catch (error) {
      if (!isMissing(error)) listing.failures.set(folder, cannotRead(folder, error))
    }
  }
  return listing
}

const TRAILING_SLASHES = /\/+$/
/** `charts/**` is meant to cover `charts` itself, which may be a broken link or an unreadable directory. */
const ALL_BELOW = /(?<=.)\/\*\*$/

const tidy = (glob: string): string => posix.normalize(glob).replace(TRAILING_SLASHES, '').replace(ALL_BELOW, '')

/** Tests a relative path against globs such as `charts`, `./old/*.yaml` and `{a,b}/**`. */
export function matchesAny(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => new Minimatch(tidy(glob), { dot: true, nocomment: true, nonegate: true }))
  return (path) => patterns.some((pattern) => pattern.match(path))
}
