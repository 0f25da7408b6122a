import { lstat, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import type { Spec } from '../../schemas/spec.js'
import { type Finding, finding } from '../core/finding.js'
import { parseObject, prettyJson, sha256 } from '../core/json.js'
import { decodeText } from '../documents/text.js'
import { type FileToWrite, writeTogether } from './write.js'

// The directory that `export` writes: configs, an index, and checksums that tell its own files from any other.

export interface ExportedConfig {
  pool: string
  /** Set if a host's config is added to the pool's. */
  host?: string
  spec: Spec
  /** The version in the file, which for 2.3 and 2.4 is the oldest that can express the config. */
  version: Spec
  bytes: Buffer
}

export interface ExportPlan {
  /** Nothing may be written if one is an error. */
  findings: Finding[]
  /** Replaces the earlier export, or throws and leaves it whole. Returns the paths that it wrote. */
  write: () => Promise<string[]>
}

const INDEX = 'index.json'
const CHECKSUMS = 'SHA256SUMS'
const INDEX_FORMAT = 1
/** Only such a path is ever removed, whatever an index lists. */
const CONFIG_PATH = /^\w[\w.-]*\/[\d.]+\.ign$/

const indexEntry = z.object({ path: z.string().regex(CONFIG_PATH), sha256: z.string(), host: z.string().optional() })
const indexSchema = z.object({ version: z.literal(INDEX_FORMAT), files: z.array(indexEntry).min(1) })

type IndexEntry = z.infer<typeof indexEntry>

function indexFiles(indexText: string, entries: IndexEntry[]): FileToWrite[] {
  const checksums = [...entries, { path: INDEX, sha256: sha256(indexText) }]
  return [
    { path: INDEX, contents: indexText },
    { path: CHECKSUMS, contents: checksums.map((file) => `${file.sha256}  ${file.path}\n`).join('') },
  ]
}

function filesOf(configs: ExportedConfig[]): FileToWrite[] {
  const pathOf = ({ pool, spec }: ExportedConfig): string => `${pool}/${spec}.ign`
  const entries = configs.map((config) => {
    const { bytes, ...description } = config
    return { ...description, path: pathOf(config), size: bytes.length, sha256: sha256(bytes) }
  })
  const configFiles = configs.map((config) => ({ path: pathOf(config), contents: config.bytes }))
  return [...configFiles, ...indexFiles(prettyJson({ version: INDEX_FORMAT, files: entries }), entries)]
}

/** Undefined if nothing is there, and empty for what is not a readable text file. An export may have gained CRLF. */
async function textAt(file: string): Promise<string | undefined> {
  const stats = await lstat(file).catch(() => undefined)
  if (!stats) return undefined
  const bytes = stats.isFile() ? await readFile(file).catch(() => undefined) : undefined
  return (bytes && decodeText(bytes)) ?? ''
}

/** The entries of the index in a directory, and the checksum of each file that this earlier export wrote. */
async function earlierExport(directory: string): Promise<{ entries: IndexEntry[]; digests: Map<string, string> }> {
  const text = (await textAt(join(directory, INDEX))) ?? ''
  const entries = indexSchema.safeParse(parseObject(text)).data?.files ?? []
  const digests = new Map(entries.map((entry) => [entry.path, entry.sha256]))
  if (entries.length > 0)
    for (const { path, contents } of indexFiles(text, entries)) digests.set(path, sha256(contents))
  return { entries, digests }
}

function notOurs(file: string, isListed: boolean): Finding {
  const message = isListed ? 'is not as the last export left it' : 'was not written by export'
  const remedy = 'Move or remove it, or give another --out.'
  return finding('error', 'unreadable', `${message}, so nothing is written`, { file, path: [] }, remedy)
}

/** The files have the same names for every host, so machines that boot from them would change their identity. */
function otherHostErrors(directory: string, [earlier]: IndexEntry[], [next]: ExportedConfig[]): Finding[] {
  if (!earlier || !next || earlier.host === next.host) return []
  const whom = (host: string | undefined): string => (host === undefined ? 'any machine' : `host ${host}`)
  const message = `holds the export for ${whom(earlier.host)}, so the one for ${whom(next.host)} is not written`
  const remedy = 'Give each host its own --out. If no machine boots from that export any more, remove it first.'
  return [finding('error', 'duplicate-name', message, { file: directory, path: [] }, remedy)]
}

export async function planExport(directory: string, configs: ExportedConfig[]): Promise<ExportPlan> {
  const earlier = await earlierExport(directory)
  const files = filesOf(configs)
  const next = new Map(files.map(({ path, contents }) => [path, sha256(contents)]))
  // A node must not boot from what an earlier export left behind.
  const obsolete = [...earlier.digests.keys()].filter((path) => !next.has(path))

  const findings = otherHostErrors(directory, earlier.entries, configs)
  for (const path of [...next.keys(), ...obsolete]) {
    const text = await textAt(join(directory, path))
    const isOurs = text === undefined || [earlier.digests.get(path), next.get(path)].includes(sha256(text))
    if (!isOurs) findings.push(notOurs(join(directory, path), earlier.digests.has(path)))
  }
  const write = async (): Promise<string[]> => {
    await writeTogether(directory, files, obsolete)
    return files.map(({ path }) => join(directory, path))
  }
  return { findings, write }
}
