import { chmod, readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import type { Spec } from '../../schemas/spec.js'
import { sha256 } from '../core/digest.js'
import { codeOf } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { prettyJson } from '../core/json.js'
import { failed, ok, type Result } from '../core/result.js'
import { isMissing } from '../files/listing.js'
import { decodeText } from '../documents/text.js'
import { writeTogether } from '../files/write-together.js'

export interface ExportedConfig {
  pool: string
  /** Set if a host's config is added to the pool's. */
  host?: string
  spec: Spec
  /** The version in the file, which for 2.3 and 2.4 is the oldest that can express the config. */
  version: Spec
  bytes: Buffer
}

const INDEX = 'index.json'
const CHECKSUMS = 'SHA256SUMS'
const INDEX_FORMAT = 1
/** Only such a path is ever removed, whatever an index lists. */
const CONFIG_PATH = /^\w[\w.-]*\/[\d.]+\.ign$/

const indexEntry = z.object({ path: z.string().regex(CONFIG_PATH), host: z.string().optional() })
const index = z.object({ files: z.array(indexEntry) })

export type IndexEntry = z.infer<typeof indexEntry>

/** The configs of the export that a directory holds. One without an index holds none. */
export async function readExportIndex(directory: string): Promise<Result<IndexEntry[]>> {
  const file = join(directory, INDEX)
  try {
    const text = decodeText(await readFile(file)) ?? ''
    return ok(index.parse(JSON.parse(text)).files)
  } catch (error) {
    if (isMissing(error) || codeOf(error) === 'ENOTDIR') return ok([])
    const message = 'cannot be read as the index of an export, so configs that are no longer wanted stay in place'
    const remedy = 'Remove the .ign files that the next index does not list.'
    return failed(finding('warning', 'unreadable', message, { file, path: [] }, remedy))
  }
}

/** Replaces the earlier export, or throws and leaves it whole. Returns the paths that it wrote. */
export async function writeExport(
  directory: string,
  configs: ExportedConfig[],
  earlier: IndexEntry[],
): Promise<string[]> {
  const pathOf = ({ pool, spec }: ExportedConfig): string => `${pool}/${spec}.ign`
  const entries = configs.map((config) => {
    const { bytes, ...description } = config
    return { ...description, path: pathOf(config), size: bytes.length, sha256: sha256(bytes) }
  })
  const indexText = prettyJson({ version: INDEX_FORMAT, files: entries })
  const checksums = [...entries, { path: INDEX, sha256: sha256(indexText) }]

  const configFiles = configs.map((config) => ({ path: join(directory, pathOf(config)), contents: config.bytes }))
  const files = [
    ...configFiles,
    { path: join(directory, INDEX), contents: indexText },
    { path: join(directory, CHECKSUMS), contents: checksums.map((file) => `${file.sha256}  ${file.path}\n`).join('') },
  ]
  // A node must not boot from what an earlier export left behind.
  const wanted = new Set(configs.map(pathOf))
  const obsolete = earlier.filter(({ path }) => !wanted.has(path)).map(({ path }) => join(directory, path))

  await writeTogether(files, obsolete)
  for (const { path } of configFiles) await chmod(dirname(path), 0o700)
  return files.map(({ path }) => path)
}
