// The inputs as an earlier Git revision has them, picked as they are from a directory.
import { posix } from 'node:path'
import { UserError } from '../core/errors.js'
import { failed, finding, ok } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import { pathInRepository, repositoryOf, Revision, UnreadablePath, type GitEntry } from '../files/git.js'
import { matchesAny, PLAINLY_NO_DIRECTORY } from '../files/listing.js'
import type { Contents } from '../files/read.js'
import { worktreeOf, type Worktree } from '../files/worktree.js'
import { CLUSTER_SCOPED, MARKS_OF_A_BUNDLE } from './must-gather.js'
import { isReadInDirectory, readInDirectory, type ReadOptions, type Sources } from './read-inputs.js'

interface Wanted {
  /** As the user would write it. */
  shown: string
  input: number
  file: GitEntry | UnreadablePath
}

const asValue = (error: unknown): UnreadablePath => {
  if (error instanceof UnreadablePath) return error
  throw error
}

async function wantedAt(
  revision: Revision,
  root: string,
  shownRoot: string,
  input: number,
  options: ReadOptions,
): Promise<Wanted[]> {
  const isExcluded = matchesAny(options.exclude ?? [])
  const visited = new Set<string>()
  const wanted: Wanted[] = []

  async function visit(within: string): Promise<void> {
    const shown = posix.join(shownRoot, within)
    try {
      const entry = await revision.find(posix.join(root, within))
      const isWanted = entry?.kind !== 'file' || within === '' || isReadInDirectory(within, options)
      if (!entry || !isWanted || visited.has(entry.path)) return
      visited.add(entry.path)
      if (entry.kind === 'file') return void wanted.push({ shown, input, file: entry })
      const names = [...(await revision.entriesOf(entry)).keys()].filter((name) => !name.startsWith('.'))
      // The files of a must-gather are no manifests.
      if (names.includes(CLUSTER_SCOPED) && MARKS_OF_A_BUNDLE.some((mark) => names.includes(mark))) return
      for (const path of names.map((name) => posix.join(within, name))) if (!isExcluded(path)) await visit(path)
    } catch (error) {
      if (!PLAINLY_NO_DIRECTORY.test(shown)) wanted.push({ shown, input, file: asValue(error) })
    }
  }
  await visit('')
  return wanted
}

function contentsOfWanted({ shown, file }: Wanted, read: Map<GitEntry, Buffer | UnreadablePath>): Contents {
  const bytes = file instanceof UnreadablePath ? file : read.get(file)
  if (Buffer.isBuffer(bytes)) return ok(bytes)
  return failed(finding('error', 'unreadable', `cannot be read: ${bytes?.message}`, { file: shown, path: [] }))
}

export async function readRevision(
  name: string,
  paths: string[],
  options: ReadOptions,
): Promise<Sources & { worktree: Worktree }> {
  const [first = '-'] = paths
  const top = first === '-' || paths.includes('-') ? undefined : await repositoryOf(first)
  const roots = top === undefined ? [] : await Promise.all(paths.map((path) => pathInRepository(path, top)))
  if (top === undefined || roots.includes(undefined)) {
    throw new UserError(`--base ${name} is no file or directory, and --from is not in a Git repository`, 2)
  }
  const revision = await Revision.open(top, name)
  if (!revision) {
    throw new UserError(`--base ${name} is no file, directory or Git revision; in a shallow clone, fetch it first`, 2)
  }

  const all: Wanted[] = []
  for (const [input, path] of paths.entries())
    all.push(...(await wantedAt(revision, roots[input] ?? '', path, input, options)))
  // Inputs may overlap, as a directory and a file in it do.
  const wanted = [...groupBy(all, ({ file }) => file).values()].flatMap((same) => same.slice(0, 1))
  const files = wanted.flatMap(({ file }) => (file instanceof UnreadablePath ? [] : file))
  const read = await revision.read(files)
  return {
    files: wanted.map((one) => readInDirectory(contentsOfWanted(one, read), one.shown, options, one.input)),
    mustGathers: [],
    worktree: worktreeOf(revision, first, roots[0] ?? ''),
  }
}
