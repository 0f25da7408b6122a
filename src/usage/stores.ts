import { randomUUID } from 'node:crypto'
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import type { Logger } from 'pino'
import { configMap, OPERATOR_NAMESPACE, USAGE_CONFIG_MAP } from '../../schemas/kubernetes.js'
import { USAGE_FORMAT, type UsageRecord, usageRecord } from '../../schemas/usage.js'
import { codeOf, UserError } from '../core/errors.js'
import { type Failure, finding, ok, type Result } from '../core/finding.js'
import { isObject, sha256 } from '../core/json.js'
import { MIB } from '../core/limits.js'
import { writeAtomically } from '../files/write.js'
import type { Api } from '../kubernetes/api.js'
import type { ApiResource } from '../kubernetes/objects.js'
import { WatchedObject } from '../kubernetes/watched-object.js'
import { fittedTo, sizeAsJson, type UsageProblem } from './record.js'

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
  /** Where `replace` will keep the record, if it is damaged. */
  damagedCopy?: string
  /** Set if the last server of a state directory did not write all that it had counted. */
  wasAbandoned?: boolean
  /** Replaces what was read, and it fails with 409 if someone else wrote meanwhile. */
  replace: (record: UsageRecord) => Promise<void>
}

/** Where the usage record is kept. */
export interface UsageStore {
  name: string
  /** What to do if it cannot be read or written. */
  remedy: string
  syncEveryMs: number
  read: () => Promise<Stored>
  /** Makes `read` free for as long as nothing changes. Returns a function that ends that. */
  watch?: (log: Logger) => () => void
  /** Says that a server may have unwritten requests. It is an empty file, so that a full disk has room for it. */
  marker?: { place: () => Promise<void>; remove: () => Promise<void> }
}

export const CONFIG_MAP_NAME = `ConfigMap ${OPERATOR_NAMESPACE}/${USAGE_CONFIG_MAP}`
const CLOCKS_DIFFER = "this host's clock and the API server's differ by more than 5 minutes"
export const ABANDONED = 'a server stopped without writing its last requests'
export const NO_STORE: UsageProblem = {
  problem: 'no usage record is kept (see --state-dir)',
  remedy: 'Run the server with --state-dir, so that it keeps a usage record.',
}
/** The hosts that share a record may disagree by this much. */
export const LARGEST_SKEW_MS = 300_000
/** How often each kind of store is brought up to date. */
export const STORE_TIMING = { fileMs: 500, configMapMs: 3000 }

/** What a ConfigMap holds, less some room for its keys. */
const RECORD_BYTES = MIB - 1024
const RECORD = 'usage.json'
/** Release 1.1 kept `refused` and `stock` in this key. They move into the record with its next write. */
const DETAILS = 'usage-details.json'
const MARKER = /^\.serving-(\d+)-\w+@(.*)$/
/** A write that is killed leaves such a file. */
const TEMPORARY = /^usage\.json\.\d+$/

const unreadable = (cause: Unreadable['cause']): Unreadable => ({
  ok: false,
  cause,
  findings: [finding('warning', 'usage-unknown', UNREADABLE[cause])],
})

const isDamaged = (found: FoundRecord): boolean => !found.ok && found.cause === 'damaged'

export function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text.trim())
  } catch {
    return undefined
  }
}

function parseRecord(text: string | undefined, detailsText = '{}'): FoundRecord {
  if (text === undefined) return unreadable('missing')
  const [value, details] = [text, detailsText].map(jsonOrNothing)
  if (!isObject(value) || !isObject(details)) return unreadable('damaged')
  if (typeof value.version === 'number' && value.version > USAGE_FORMAT) return unreadable('newer')
  const parsed = usageRecord.safeParse({ ...value, ...details })
  return parsed.success ? ok(parsed.data) : unreadable('damaged')
}

/** The record in the usage ConfigMap, if there is one. */
export function recordInConfigMap(object: unknown): FoundRecord {
  const data = configMap.safeParse(object).data?.data
  return parseRecord(data?.[RECORD], data?.[DETAILS])
}

const toText = (value: unknown): string => `${JSON.stringify(value)}\n`

/** Named by its text, so that a write that is retried makes no second copy. */
export const asideName = (name: string, text = ''): string => `${name}.damaged-${sha256(text).slice(0, 8)}`

function hasDied(marker: string): boolean {
  const [, pid, host] = MARKER.exec(marker) ?? []
  try {
    return host === hostname() && !process.kill(Number(pid), 0)
  } catch (error) {
    return codeOf(error) === 'ESRCH'
  }
}

export function ignoreAbsence(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error
}

export function fileStore(directory: string): UsageStore {
  const file = join(directory, RECORD)
  const ownMarker = `.serving-${process.pid}-${randomUUID().slice(0, 8)}@${hostname()}`
  const remove = (name: string): Promise<void> => rm(join(directory, name), { force: true })
  let isServing = false

  async function place(): Promise<void> {
    if (isServing) return
    await mkdir(directory, { recursive: true, mode: 0o700 })
    await writeFile(join(directory, ownMarker), '', { mode: 0o600, flush: true })
    isServing = true
  }

  async function read(): Promise<Stored> {
    const text = await readFile(file, 'utf8').catch(ignoreAbsence)
    const names = (await readdir(directory).catch(ignoreAbsence)) ?? []
    // Only one server uses a directory, so any other marker was left by one that has died.
    const abandoned = names.filter((name) => MARKER.test(name) && name !== ownMarker && (isServing || hasDied(name)))
    const found = parseRecord(text)
    const damagedCopy = isDamaged(found) ? join(directory, asideName(RECORD, text)) : undefined

    async function replace(record: UsageRecord): Promise<void> {
      await mkdir(directory, { recursive: true, mode: 0o700 })
      if (damagedCopy) await copyFile(file, damagedCopy)
      await writeAtomically(file, toText(fittedTo(RECORD_BYTES, record)))
      for (const name of [...abandoned, ...names.filter((other) => TEMPORARY.test(other))]) await remove(name)
    }
    return { found, damagedCopy, wasAbandoned: abandoned.length > 0, replace }
  }

  const remedy = 'Give --state-dir a directory that the server can read and write.'
  const marker = { place, remove: () => remove(ownMarker).catch(() => undefined) }
  return { name: file, remedy, syncEveryMs: STORE_TIMING.fileMs, read, marker }
}

export const USAGE_RECORD = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  namespace: OPERATOR_NAMESPACE,
  name: USAGE_CONFIG_MAP,
  read: ({ object }) => ok(recordInConfigMap(object)),
} satisfies ApiResource<FoundRecord>

function configMapStore(api: Api): UsageStore {
  const watched = new WatchedObject(api, USAGE_RECORD)

  async function read(): Promise<Stored> {
    const object = await watched.get()
    const clockFault = Math.abs(api.clockLeadMs) > LARGEST_SKEW_MS ? CLOCKS_DIFFER : undefined
    const found = recordInConfigMap(object)
    const { [RECORD]: text = '', [DETAILS]: details = '', ...others } = configMap.safeParse(object).data?.data ?? {}
    const aside = isDamaged(found) ? asideName(RECORD, text + details) : undefined

    async function replace(record: UsageRecord): Promise<void> {
      if (!object) throw new UserError('it does not exist; apply deploy/usage-record.yaml')
      const kept = { ...others, ...(aside && { [aside]: text + details }) }
      const data = { ...kept, [RECORD]: toText(fittedTo(RECORD_BYTES - sizeAsJson(kept), record)) }
      await watched.put({ ...object, data })
    }
    return { found, clockFault, damagedCopy: aside && `the key ${aside} of ${CONFIG_MAP_NAME}`, replace }
  }

  const remedy = 'Check that the API server answers, that the role may use this ConfigMap, and that the clock is right.'
  return {
    name: CONFIG_MAP_NAME,
    remedy,
    syncEveryMs: STORE_TIMING.configMapMs,
    read,
    watch: (log) => watched.watch(log),
  }
}

/** A state directory wins over the cluster. With neither, no record is kept. */
export const usageStoreFor = (stateDir: string | undefined, api: Api | undefined): UsageStore | undefined =>
  stateDir === undefined ? api && configMapStore(api) : fileStore(stateDir)
