import { causeOf } from '../../core/errors.js'
import { isoTime, minuteOf } from '../../core/wording.js'
import type { Api } from '../../kubernetes/api.js'
import { unseenStock, wasBrokenOff } from './coverage.js'
import { addToRecord, newRecord } from './record.js'
import { cannotListPods, cannotReadLog } from './stock/doubts.js'
import type { ReadLog } from './stock/log-reader.js'
import { StockLogs } from './stock/logs.js'
import { logOfPod, SERVER_PODS, stockPodsAmong, toServerPod, type ServerPod } from './stock/pods.js'
import { UNREADABLE, type FoundRecord, type UsageStore } from './stores.js'
import { sumCounts } from './tally.js'
import { NO_STORE, usageOf, type Doubt, type Usage } from './usage.js'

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

export const readUsage = async (store: UsageStore | undefined): Promise<Usage> => usageInRecord(await readStore(store))

/** The record, and what the stock server's logs add to it. */
export async function readClusterUsage(api: Api, store: UsageStore | undefined, isPool: IsPool): Promise<Usage> {
  const recorded = await readStore(store)
  let pods: ServerPod[]
  try {
    const { items } = await api.list(SERVER_PODS.path, toServerPod, { query: SERVER_PODS.query })
    pods = [...items.values()].filter((pod) => pod !== undefined)
  } catch (error) {
    return { ...usageInRecord(recorded), ...cannotListPods(causeOf(error)) }
  }
  if (stockPodsAmong(pods).length === 0) return { ...usageInRecord(recorded), stockServerRuns: false }
  return usageWithLogs(recorded, pods, (pod) => logOfPod(api, pod), isPool)
}
