import { copyFile, mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { configMap, OPERATOR_NAMESPACE, USAGE_CONFIG_MAP } from '../../schemas/kubernetes.js'
import { USAGE_FORMAT, usageDetails, type UsageRecord, usageRecord } from '../../schemas/usage.js'
import { sha256 } from '../core/digest.js'
import { codeOf, UserError } from '../core/errors.js'
import { finding } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { type Failure, ok, type Result } from '../core/result.js'
import type { Api } from '../kubernetes/api.js'
import { LARGEST_SKEW_MS } from './clock.js'

export const UNREADABLE = {
  missing: 'there is none yet',
  damaged: 'it is damaged',
  newer: 'it was written by a newer release',
}

export interface Unreadable extends Failure {
  cause: keyof typeof UNREADABLE
}

export type FoundRecord = Result<UsageRecord, Unreadable>

export interface Stored {
  found: FoundRecord
  /** Set if this host's clock is wrong. The record can then be read, but no time must be added to it. */
  clockFault?: string
  /** Replaces what was read, and keeps a damaged record aside. It fails with 409 if someone else wrote meanwhile. */
  replace: (record: UsageRecord) => Promise<void>
}

/** Where the usage record is kept. */
export interface UsageStore {
  name: string
  /** What to do if it cannot be read or written. */
  remedy: string
  syncEveryMs: number
  read: () => Promise<Stored>
}

export const CONFIG_MAP_NAME = `ConfigMap ${OPERATOR_NAMESPACE}/${USAGE_CONFIG_MAP}`
const CLOCKS_DIFFER = "this host's clock and the API server's differ by more than 5 minutes"
const RECORD = 'usage.json'
/** Release 1.0 may share the ConfigMap. It drops fields of the record that it does not know, but keeps other keys. */
const DETAILS = 'usage-details.json'

const unreadable = (cause: Unreadable['cause']): Unreadable => ({
  ok: false,
  cause,
  findings: [finding('warning', 'usage-unknown', UNREADABLE[cause])],
})

export const isDamaged = (found: FoundRecord): boolean => !found.ok && found.cause === 'damaged'

function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text.trim())
  } catch {
    return undefined
  }
}

function parseRecord(text: string | undefined): FoundRecord {
  if (text === undefined) return unreadable('missing')
  const value = jsonOrNothing(text)
  if (isObject(value) && typeof value.version === 'number' && value.version > USAGE_FORMAT) return unreadable('newer')
  const parsed = usageRecord.safeParse(value)
  return parsed.success ? ok(parsed.data) : unreadable('damaged')
}

/** The record in the usage ConfigMap, if there is one. */
export function recordInConfigMap(object: unknown): FoundRecord {
  const data = configMap.safeParse(object).data?.data
  const found = parseRecord(data?.[RECORD])
  if (!found.ok) return found
  const details = usageDetails.safeParse(jsonOrNothing(data?.[DETAILS] ?? ''))
  return ok({ ...found.value, ...details.data })
}

const toText = (value: unknown): string => `${JSON.stringify(value)}\n`

/** Named by its text, so that a write that is retried makes no second copy. */
const asideName = (text = ''): string => `${RECORD}.damaged-${sha256(text).slice(0, 8)}`

export function fileStore(directory: string): UsageStore {
  const file = join(directory, RECORD)
  async function read(): Promise<Stored> {
    const text = await readFile(file, 'utf8').catch((error: unknown): undefined => {
      if (codeOf(error) !== 'ENOENT') throw error
    })
    const found = parseRecord(text)
    async function replace(record: UsageRecord): Promise<void> {
      await mkdir(directory, { recursive: true, mode: 0o700 })
      if (isDamaged(found)) await copyFile(file, join(directory, asideName(text)))
      await writeFile(`${file}.new`, toText(record), { mode: 0o600, flush: true })
      await rename(`${file}.new`, file)
    }
    return { found, replace }
  }
  const remedy = 'Give --state-dir a directory that the server can read and write.'
  return { name: file, remedy, syncEveryMs: 500, read }
}

function configMapStore(api: Api): UsageStore {
  const path = `/api/v1/namespaces/${OPERATOR_NAMESPACE}/configmaps/${USAGE_CONFIG_MAP}`
  async function read(): Promise<Stored> {
    const object = await api.find(path)
    const clockFault = Math.abs(api.clockLeadMs) > LARGEST_SKEW_MS ? CLOCKS_DIFFER : undefined
    const found = recordInConfigMap(object)
    async function replace({ refused, stock, ...record }: UsageRecord): Promise<void> {
      if (!object) throw new UserError('it does not exist; apply deploy/usage-record.yaml')
      const data = { ...configMap.parse(object).data }
      if (isDamaged(found)) data[asideName(data[RECORD])] = data[RECORD] ?? ''
      data[RECORD] = toText(record)
      data[DETAILS] = toText({ refused, stock })
      await api.call('PUT', path, { body: { ...object, data } })
    }
    return { found, clockFault, replace }
  }
  const remedy = 'Check that the API server answers, that the role may use this ConfigMap, and that the clock is right.'
  return { name: CONFIG_MAP_NAME, remedy, syncEveryMs: 3000, read }
}

/** A state directory wins over the cluster. With neither, no record is kept. */
export const usageStoreFor = (stateDir: string | undefined, api: Api | undefined): UsageStore | undefined =>
  stateDir === undefined ? api && configMapStore(api) : fileStore(stateDir)
