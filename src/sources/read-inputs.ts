import { realpath, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { causeOf, UserError } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { ok } from '../core/result.js'
import { listDirectory } from '../files/listing.js'
import { readContents, readFiles, type Contents } from '../files/read.js'
import { snapshotOfFiles } from './arrange.js'
import { selectManifests } from './directory.js'
import { nodeFilesOf, type Extras } from './file-source.js'
import { readInputFile, type InputFile } from './input-file.js'
import type { Located } from './located.js'
import { renderedConfigAt } from './must-gather.js'
import type { InputRules } from './reading.js'
import type { Snapshot } from './snapshot.js'

// Reads directories, files and pipes once, for the commands that do not follow them.

/** A path, `-` for standard input, or a file that has been read already. */
export type Input = string | { name: string; bytes: Buffer }

export interface ReadOptions extends InputRules {
  exclude?: string[]
  rerender?: boolean
  extras: Extras
}

export interface ReadInputs {
  snapshot: Snapshot
  /** The objects of other kinds that the reading keeps. */
  others: Located[]
  /** The objects that were given stand-ins for redacted contents. */
  redacted: number
  /** The directory of each must-gather that holds `cluster-scoped-resources`. */
  mustGathers: string[]
}

interface OpenedInput {
  files: ReadonlyMap<string, InputFile>
  mustGathers: string[]
  /** A must-gather has hundreds of old rendered configs, so they are read only once the pools are known. */
  readRendered?: (names: ReadonlySet<string>) => Promise<ReadonlyMap<string, InputFile>>
}

const STANDARD_INPUT = '-'

async function kindOf(input: Input): Promise<'directory' | 'file' | 'pipe'> {
  if (typeof input !== 'string' || input === STANDARD_INPUT) return 'pipe'
  const stats = await stat(input).catch((error: unknown) => {
    throw new UserError(`cannot read ${input}: ${causeOf(error)}`)
  })
  if (stats.isDirectory()) return 'directory'
  return stats.isFile() ? 'file' : 'pipe'
}

/** What the path of an extra file is relative to: the first directory, or else the working directory. */
export async function baseDirectoryOf(inputs: Input[]): Promise<string> {
  for (const input of inputs) if (typeof input === 'string' && (await kindOf(input)) === 'directory') return input
  return '.'
}

async function openDirectoryOnce(directory: string, options: ReadOptions): Promise<OpenedInput> {
  const { selection, mustGathers } = await selectManifests(directory, options.exclude ?? [])
  const read = (isWanted: (rendered: string | undefined) => boolean): Promise<ReadonlyMap<string, InputFile>> => {
    const wants = (file: string): boolean => selection.wants(file) && isWanted(renderedConfigAt(file, mustGathers))
    return readFiles(
      () => listDirectory(directory, { ...selection, wants }),
      (contents, path) => readInputFile(contents, path, options),
    )
  }
  const files = await read((rendered) => rendered === undefined)
  if (mustGathers.roots.length === 0) return { files, mustGathers: [] }
  return {
    files,
    mustGathers: mustGathers.roots.map((root) => join(directory, root)),
    readRendered: (names) => read((rendered) => rendered !== undefined && names.has(rendered)),
  }
}

async function contentsOf(input: Input): Promise<[name: string, contents: Contents]> {
  if (typeof input !== 'string') return [input.name, ok(input.bytes)]
  if (input === STANDARD_INPUT) return ['standard input', await readContents('standard input', process.stdin)]
  return [input, await readContents(input)]
}

async function openInput(input: Input, options: ReadOptions): Promise<OpenedInput> {
  const kind = await kindOf(input)
  if (typeof input === 'string' && kind === 'directory') return openDirectoryOnce(input, options)
  const [name, contents] = await contentsOf(input)
  const file = readInputFile(contents, name, options, kind === 'pipe' ? 'pipe' : undefined)
  if (file.isEmpty) {
    const remedy = 'If a command writes it, check that the command succeeded.'
    file.findings.push(finding('warning', 'not-checked', 'holds no objects', { file: name, path: [] }, remedy))
  }
  return { files: new Map([[name, file]]), mustGathers: [] }
}

function renderedConfigsNamedIn(files: InputFile[]): Set<string> {
  const pools = files.flatMap((file) => file.pools)
  const configurations = pools.flatMap(({ value }) => [value?.spec?.configuration, value?.status?.configuration])
  return new Set(configurations.flatMap((configuration) => configuration?.name ?? []))
}

/** Inputs may overlap, as a directory and a file in it do. Such a file counts for the first. */
async function eachFileOnce(byInput: ReadonlyMap<string, InputFile>[]): Promise<InputFile[][]> {
  if (byInput.length === 1) return byInput.map((files) => [...files.values()])
  const seen = new Set<string>()
  const distinct: InputFile[][] = []
  for (const files of byInput) {
    const kept: InputFile[] = []
    for (const [path, file] of files) {
      const real = await realpath(path).catch(() => path)
      if (!seen.has(real)) kept.push(file)
      seen.add(real)
    }
    distinct.push(kept)
  }
  return distinct
}

export async function readInputs(inputs: Input[], options: ReadOptions): Promise<ReadInputs> {
  if (inputs.filter((input) => input === STANDARD_INPUT).length > 1) {
    throw new UserError('standard input can be read only once, so give - only once', 2)
  }
  const opened: OpenedInput[] = []
  for (const input of inputs) opened.push(await openInput(input, options))

  const named = renderedConfigsNamedIn(opened.flatMap(({ files }) => [...files.values()]))
  const withRendered = await Promise.all(
    opened.map(async ({ files, readRendered }) => new Map([...files, ...((await readRendered?.(named)) ?? [])])),
  )
  const byInput = await eachFileOnce(withRendered)
  const files = byInput.flat()

  const { extras, rerender } = options
  const extraFiles = await readFiles(
    () => [...extras.values()],
    (contents) => contents,
  )
  const assumePools = options.assumesMissingPools || files.every(({ pools }) => pools.length === 0)
  return {
    snapshot: snapshotOfFiles(byInput, nodeFilesOf(extras, extraFiles), { assumePools, rerender }),
    others: files.flatMap(({ others }) => others),
    redacted: files.reduce((sum, { redacted }) => sum + redacted, 0),
    mustGathers: opened.flatMap(({ mustGathers }) => mustGathers),
  }
}
