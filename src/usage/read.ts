import { OPERATOR_NAMESPACE, USAGE_CONFIG_MAP } from '../../schemas/kubernetes.js'
import { causeOf } from '../core/errors.js'
import { ok } from '../core/result.js'
import { isoTime, minuteOf } from '../core/wording.js'
import { type ApiResource, type LogFile, type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { logLinesOf } from '../kubernetes/pod-logs.js'
import { unseenStock, wasBrokenOff } from './coverage.js'
import { addToRecord, newRecord } from './record.js'
import { cannotListPods, cannotReadLog } from './stock/doubts.js'
import type { ReadLog } from './stock/log-reader.js'
import { StockLogs } from './stock/logs.js'
import { logOfPod, type ServerPod, STOCK_CONTAINER, stockPodsAmong, toServerPod } from './stock/pods.js'
import {
  CONFIG_MAP_NAME,
  type FoundRecord,
  recordInConfigMap,
  UNREADABLE,
  type UsageStore,
  usageStoreFor,
} from './stores.js'
import { sumCounts } from './tally.js'
import { type Doubt, NO_STORE, type Usage, usageOf } from './usage.js'

// What a command learns of use by looking once. Nothing here writes.

export type IsPool = (name: string) => boolean

/** The record if the store answered, and why its silence proves nothing if there is a reason. */
export interface RecordAndDoubt {
  found?: FoundRecord
  doubt?: Doubt
}

const START_WATCHING =
  'Run a server that keeps the record: `observe` or `start` in a cluster, `serve --state-dir` elsewhere.'

export function withDoubt(name: string, found: FoundRecord): RecordAndDoubt {
  if (found.ok) return { found }
  const problem = `the usage record ${name} cannot be read: ${UNREADABLE[found.cause]}`
  if (found.cause === 'missing') return { found, doubt: { problem, remedy: START_WATCHING } }
  return { found, doubt: { problem, isFault: true } }
}

export async function readStore(store: UsageStore | undefined): Promise<RecordAndDoubt> {
  if (!store) return { doubt: NO_STORE }
  try {
    const { found, clockFault } = await store.read()
    if (clockFault) return { found, doubt: { problem: clockFault, remedy: 'Set the clock.', isFault: true } }
    return withDoubt(store.name, found)
  } catch (error) {
    const problem = `the usage record ${store.name} cannot be read: ${causeOf(error)}`
    return { doubt: { problem, remedy: store.remedy, isFault: true } }
  }
}

/** What the record alone shows. Its silence counts only while a server that saw every request has kept it. */
export function usageInRecord({ found, doubt }: RecordAndDoubt, now = Date.now()): Usage {
  const record = found?.value
  if (!record) return { entries: [], ...doubt }
  if (doubt) return usageOf(record, doubt)
  if (record.stock && record.stock.completeAt === undefined) {
    const problem = 'no server that keeps the usage record has seen the requests of every server'
    return usageOf(record, { problem, remedy: "That server's status page tells why." })
  }
  if (!wasBrokenOff(record, isoTime(now))) return usageOf(record)
  const problem = `no server has kept the usage record since ${minuteOf(Date.parse(record.watchedUntil))}`
  return usageOf(record, { problem, remedy: START_WATCHING })
}

/** Adds the lines that the record has not counted yet, as a server's next write would. */
export async function usageWithLogs(
  { found, doubt: recordDoubt }: RecordAndDoubt,
  pods: ServerPod[],
  logOf: (pod: ServerPod) => ReadLog,
  isPool: IsPool,
  takenAt?: number,
): Promise<Usage> {
  const start = isoTime(takenAt ?? Date.now())
  const record = found?.value ?? { ...newRecord(start), stock: unseenStock(start) }
  const logs = new StockLogs({ isPool })
  logs.resumeFrom(record)
  logs.setPods(pods)
  async function readLog(pod: ServerPod): Promise<Doubt | undefined> {
    try {
      await logs.readerOf(pod).catchUp(logOf(pod), pod)
      return undefined
    } catch (error) {
      return cannotReadLog(pod.name, error)
    }
  }
  const logDoubts = await Promise.all(stockPodsAmong(pods).map(readLog))
  // Without a record, the logs are all there is to know.
  const recordFault = recordDoubt?.isFault ? recordDoubt : undefined
  const doubt = logDoubts.find((logDoubt) => logDoubt !== undefined) ?? recordFault
  const news = { ...sumCounts(logs.counts), stock: { ...logs.news, seesAll: doubt === undefined } }
  return { ...usageOf(addToRecord(record, news, isoTime(takenAt ?? Date.now())), doubt), stockServerRuns: true }
}

const NOT_DUMPED: Doubt = {
  problem: "the inputs have neither the usage record nor the stock server's logs",
  remedy: `Check the cluster itself or a must-gather, or add the ${CONFIG_MAP_NAME} to the dump.`,
}

export const USAGE_RECORD: ApiResource<FoundRecord> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  namespace: OPERATOR_NAMESPACE,
  name: USAGE_CONFIG_MAP,
  read: ({ object }) => ok(recordInConfigMap(object)),
}

const PODS: ApiResource<ServerPod | undefined> = {
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: OPERATOR_NAMESPACE,
  label: { key: 'k8s-app', value: 'machine-config-server' },
  read: ({ object }) => ok(toServerPod(object)),
}

async function* textOf({ open }: LogFile): AsyncGenerator<string> {
  yield* open().setEncoding('utf8')
  yield '\n'
}

function logInDump(logs: LogFile[], { name }: ServerPod): ReadLog {
  return async function* ({ container }) {
    const dumped = logs.find((log) => log.pod === name && log.name === `${container}.log`)
    if (dumped) yield* logLinesOf(textOf(dumped))
    else if (container === 'current') throw new Error('it is not among the inputs')
  }
}

/** Stands in for a missing Pod object. A must-gather has a directory for every pod, so the logs name them all. */
function podOfLog(name: string, { found }: RecordAndDoubt): ServerPod {
  const stored = found?.value?.stock?.logs.findLast(({ pod }) => pod === name)
  return { name, uid: stored?.uid ?? name, node: stored?.node ?? name, restarts: 0, kind: 'stock' }
}

/** For a dump without a date. A copy resets the time of its files, so its record must be recent too. */
function doubtOfAge(logs: LogFile[], { found }: RecordAndDoubt): Doubt | undefined {
  const savedAt = Math.max(0, ...logs.map(({ modifiedAt }) => modifiedAt))
  const takenAt = found?.ok ? Math.min(savedAt, Date.parse(found.value.watchedUntil)) : savedAt
  if (!wasBrokenOff({ watchedUntil: isoTime(takenAt) }, isoTime(Date.now()))) return undefined
  return {
    problem: `the dump seems to be from ${minuteOf(takenAt)}, and later requests are not in it`,
    remedy: 'Check the cluster itself, or a whole must-gather with its timestamp file.',
  }
}

/** The record, and what the stock server's logs add to it. A state directory wins over the ConfigMap. */
export async function readUsage(
  objects: Objects,
  stateDir: string | undefined,
  isPool: IsPool,
  takenAt?: number,
): Promise<Usage> {
  const { api } = objects
  const store = usageStoreFor(stateDir, api)
  if (objects.origin === 'repository') return usageInRecord(await readStore(store))
  const dumped = store ? undefined : await objects.list(USAGE_RECORD)
  const recorded = dumped
    ? withDoubt(CONFIG_MAP_NAME, dumped.items[0] ?? recordInConfigMap(undefined))
    : await readStore(store)
  const listed = await objects.list(PODS)
  if (api && listed.gap) return { ...usageInRecord(recorded), ...cannotListPods(listed.gap.why) }
  const logs = (await objects.logFiles?.(OPERATOR_NAMESPACE, STOCK_CONTAINER)) ?? []
  const servers = listed.items.filter((pod) => pod !== undefined)
  const withoutObject = new Set(logs.map(({ pod }) => pod).filter((pod) => servers.every(({ name }) => name !== pod)))
  const pods = [...servers, ...[...withoutObject].map((name) => podOfLog(name, recorded))]

  async function usageSeen(): Promise<Usage> {
    if (stockPodsAmong(pods).length === 0) {
      if (dumped?.items.length === 0) return { entries: [], ...NOT_DUMPED }
      return { ...usageInRecord(recorded, takenAt), stockServerRuns: api ? false : undefined }
    }
    const usage = await usageWithLogs(
      recorded,
      pods,
      (pod) => (api ? logOfPod(api, pod) : logInDump(logs, pod)),
      isPool,
      takenAt,
    )
    return api || usage.problem || takenAt !== undefined ? usage : { ...usage, ...doubtOfAge(logs, recorded) }
  }

  // What cannot be read may be a record or a server that has seen more.
  const problem = whyIncomplete({ items: [], errors: [...listed.errors, ...(dumped?.errors ?? [])] })
  return { ...(await usageSeen()), ...(problem && { problem, remedy: undefined }) }
}
