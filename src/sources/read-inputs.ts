// Reads directories, files, archives and pipes once, for the commands that do not follow them.
import { realpath, stat } from 'node:fs/promises'
import { basename } from 'node:path'
import { causeOf, UserError } from '../core/errors.js'
import { finding, ok } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { listDirectory, matchesAny } from '../files/listing.js'
import { readContents, readFiles, readRegularFile, type Contents } from '../files/read.js'
import type { Objects, Provenance } from '../kubernetes/objects.js'
import { objectsOfFiles } from './file-objects.js'
import { ARCHIVE_NAME, archiveTree } from './file-tree.js'
import { MANIFEST_NAME, surveyDirectory } from './follow.js'
import { comparedAsText, type InputFile, type InputRules, isIgnitionFile, readInputFile } from './input-file.js'
import { findMustGathers, isInMustGather, isRarelyNeeded, isWorthKeeping, MustGather } from './must-gather.js'

/** A path, `-` for standard input, or a file that has been read already. */
export type Input = string | { name: string; bytes: Buffer }

export interface ReadOptions extends InputRules {
  exclude?: string[]
  /** Also read templates and kustomizations of any name, and keep the text of each file. */
  surveys?: boolean
}

export interface SourceFile extends InputFile {
  path: string
  /** Set for a survey, unless the file cannot be read or is as large as only a dump is. */
  bytes?: Buffer
}

/** What the inputs hold, before it is taken as one set of objects. */
export interface Sources {
  files: SourceFile[]
  mustGathers: MustGather[]
  takenAt?: number
}

interface OpenedInput {
  files: ReadonlyMap<string, SourceFile>
  mustGathers: MustGather[]
}

const STANDARD_INPUT = '-'
export const TEMPLATE_NAME = /\.(j2|jinja2?|tpl|tmpl|gotmpl|tftpl|template|erb|envsubst)$/i
export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization']

function asSource(file: InputFile, path: string, { value }: Contents, { surveys }: ReadOptions): SourceFile {
  return { ...file, path, bytes: surveys && value && value.length <= LIMITS.fileBytes ? value : undefined }
}

async function typeOfInput(input: Input): Promise<'directory' | 'archive' | 'file' | 'pipe'> {
  if (typeof input !== 'string' || input === STANDARD_INPUT) return 'pipe'
  const stats = await stat(input).catch((error: unknown) => {
    throw new UserError(`cannot read ${input}: ${causeOf(error)}`)
  })
  if (stats.isDirectory()) return 'directory'
  if (!stats.isFile()) return 'pipe'
  return ARCHIVE_NAME.test(input) ? 'archive' : 'file'
}

/** What the path of an extra file is relative to: the first directory, or else the working directory. */
export async function baseDirectoryOf(inputs: Input[]): Promise<string> {
  for (const input of inputs) if (typeof input === 'string' && (await typeOfInput(input)) === 'directory') return input
  return '.'
}

async function contentsOf(input: Input, isPipe: boolean): Promise<[name: string, contents: Contents]> {
  if (typeof input !== 'string') return [input.name, ok(input.bytes)]
  if (input === STANDARD_INPUT)
    return ['standard input', await readContents('standard input', process.stdin, LIMITS.dumpBytes)]
  return [
    input,
    isPipe ? await readContents(input, undefined, LIMITS.dumpBytes) : readRegularFile(input, LIMITS.dumpBytes),
  ]
}

/** Beside manifests, a comparison takes bare Ignition configs too. */
const isComparedAsText = (file: string, { unwraps, surveys }: ReadOptions): boolean =>
  (unwraps === true && isIgnitionFile(file)) || (surveys === true && TEMPLATE_NAME.test(file))

export const isReadInDirectory = (file: string, options: ReadOptions): boolean =>
  MANIFEST_NAME.test(file) ||
  isComparedAsText(file, options) ||
  (options.surveys === true && KUSTOMIZATION_NAMES.includes(basename(file)))

export function readInDirectory(contents: Contents, path: string, options: ReadOptions, input: number): SourceFile {
  const isText = contents.ok && isComparedAsText(path, options)
  const file = isText ? comparedAsText(contents, path) : readInputFile(contents, path, options, { input })
  return asSource(file, path, contents, options)
}

async function openInput(input: Input, index: number, options: ReadOptions): Promise<OpenedInput> {
  const kind = await typeOfInput(input)
  const provenance: Provenance = { input: index, via: kind === 'pipe' ? 'pipe' : undefined }
  const read = (contents: Contents, path: string): InputFile => readInputFile(contents, path, options, provenance)
  if (typeof input === 'string' && kind === 'directory') {
    const { tree, found, selection } = await surveyDirectory(input, options.exclude)
    const wants = (file: string): boolean => isReadInDirectory(file, options) && !isInMustGather(file, found)
    const files = await readFiles(
      () => listDirectory(input, { ...selection, wants }),
      (contents, path) => readInDirectory(contents, path, options, index),
      LIMITS.dumpBytes,
    )
    return { files, mustGathers: found.roots.map((root) => new MustGather(tree, root, read)) }
  }
  if (typeof input === 'string' && kind === 'archive') {
    const isExcluded = matchesAny(options.exclude ?? [])
    const tree = await archiveTree(input, (path) => isWorthKeeping(path) && !isExcluded(path), isRarelyNeeded)
    const { roots } = await findMustGathers(tree)
    if (roots.length === 0)
      throw new UserError(`the archive ${input} holds no must-gather; unpack it, and give the directory`)
    return { files: new Map(), mustGathers: roots.map((root) => new MustGather(tree, root, read)) }
  }
  const [name, contents] = await contentsOf(input, kind === 'pipe')
  const file = read(contents, name)
  // A file that is named is meant as an input, wherever it lies.
  const findings = [...file.findings, ...(file.ifBesideManifests ?? [])]
  if (file.objects.length + findings.length === 0) {
    const remedy = 'If a command writes it, check that the command succeeded.'
    findings.push(finding('warning', 'not-checked', 'holds no objects', { file: name, path: [] }, remedy))
  }
  return {
    files: new Map([[name, asSource({ ...file, findings, ifBesideManifests: [] }, name, contents, options)]]),
    mustGathers: [],
  }
}

/** Inputs may overlap, as a directory and a file in it do. Such a file counts for the first. */
async function eachFileOnce(opened: OpenedInput[]): Promise<SourceFile[]> {
  const byRealPath = new Map<string, SourceFile>()
  for (const [path, file] of opened.flatMap(({ files }) => [...files])) {
    const real = await realpath(path).catch(() => path)
    if (!byRealPath.has(real)) byRealPath.set(real, file)
  }
  return [...byRealPath.values()]
}

export async function readSources(inputs: Input[], options: ReadOptions): Promise<Sources> {
  if (inputs.filter((input) => input === STANDARD_INPUT).length > 1) {
    throw new UserError('standard input can be read only once, so give - only once', 2)
  }
  const opened: OpenedInput[] = []
  for (const [index, input] of inputs.entries()) opened.push(await openInput(input, index, options))
  const files = await eachFileOnce(opened)
  const mustGathers = opened.flatMap((input) => input.mustGathers)
  const times = (await Promise.all(mustGathers.map((mustGather) => mustGather.timesTaken()))).flat()
  const takenAt = times.length > 0 ? Math.max(...times) : undefined
  return { files, mustGathers, takenAt }
}

export const objectsOfSources = ({ files, mustGathers, takenAt }: Sources): Objects =>
  objectsOfFiles(files, mustGathers, takenAt)

export const readInputs = async (inputs: Input[], options: ReadOptions): Promise<Objects> =>
  objectsOfSources(await readSources(inputs, options))
