// What a command learns of use by looking once. Nothing here writes.
import pRetry from 'p-retry'
import { OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import type { Fetch } from '../../schemas/machine-table.js'
import { causeOf } from '../core/errors.js'
import type { Finding } from '../core/finding.js'
import { isoTime, minuteOf } from '../core/wording.js'
import { whyIncomplete, type LogFile, type Objects } from '../kubernetes/objects.js'
import { CutLogError } from '../kubernetes/pod-logs.js'
import { MachineTable } from './machine-table.js'
import { latest, unseenStock, wasBrokenOff } from './coverage.js'
import { addToRecord, type UsageProblem, newRecord, sumCounts, type Usage, usageOf } from './record.js'
import { Recorder } from './recorder.js'
import { StockLogs } from './stock/log.js'
import {
  cannotListPods,
  cannotReadLog,
  logInDump,
  logOfPod,
  PODS,
  restartsBefore,
  type ServerPod,
  STOCK_CONTAINER,
  stockPodsAmong,
} from './stock/pods.js'
import {
  ABANDONED,
  CONFIG_MAP_NAME,
  type FoundRecord,
  NO_STORE,
  recordInConfigMap,
  UNREADABLE,
  USAGE_RECORD,
  type UsageStore,
  usageStoreFor,
} from './stores.js'

export interface UsageQuestion {
  stateDir?: string
  isPool: (name: string) => boolean
  /** When a must-gather was taken. */
  takenAt?: number
  /** When each Node was created, if all are known. */
  nodesCreated?: string[]
}

/** The record, if it could be read, and why it may lack requests. */
interface RecordRead {
  found?: FoundRecord
  doubt?: UsageProblem
}

interface Servers {
  pods: ServerPod[]
  files: LogFile[]
  errors: Finding[]
  /** Set if the pods cannot be listed. */
  doubt: UsageProblem | undefined
}

const START_WATCHING =
  'Run a server that keeps the record: `observe` or `start` in a cluster, `serve --state-dir` elsewhere.'

const NOT_DUMPED: UsageProblem = {
  problem: "the inputs have neither the usage record nor the stock server's logs",
  remedy: `Check the cluster itself or a must-gather, or add the ${CONFIG_MAP_NAME} to the dump.`,
}

const ON_CUT = { retries: 2, minTimeout: 100 }

function withDoubt(name: string, found: FoundRecord): RecordRead {
  if (found.ok) return { found }
  const problem = `the usage record ${name} cannot be read: ${UNREADABLE[found.cause]}`
  if (found.cause === 'missing') return { found, doubt: { problem, remedy: START_WATCHING } }
  return { found, doubt: { problem, isFault: true } }
}

export async function readStore(store: UsageStore | undefined): Promise<RecordRead> {
  if (!store) return { doubt: NO_STORE }
  try {
    const { found, clockFault, wasAbandoned } = await store.read()
    if (wasAbandoned) return { found, doubt: { problem: ABANDONED, remedy: 'Start it again.', isFault: true } }
    if (clockFault) return { found, doubt: { problem: clockFault, remedy: 'Set the clock.', isFault: true } }
    return withDoubt(store.name, found)
  } catch (error) {
    const problem = `the usage record ${store.name} cannot be read: ${causeOf(error)}`
    return { doubt: { problem, remedy: store.remedy, isFault: true } }
  }
}

/** What the record alone shows. It proves that a spec is unused only while a server that sees every request keeps it. */
export function usageInRecord({ found, doubt }: RecordRead, time = Date.now()): Usage {
  const now = isoTime(time)
  const record = found?.value
  if (!record) return { entries: [], ...doubt }
  if (doubt) return usageOf(record, now, doubt)
  if (record.stock && record.stock.completeAt === undefined) {
    const problem = 'the server that keeps the usage record cannot see the requests of the other servers'
    return usageOf(record, now, { problem, remedy: "That server's status page tells why." })
  }
  if (!wasBrokenOff(record, now)) return usageOf(record, now)
  const problem = `no server has kept the usage record since ${minuteOf(Date.parse(record.watchedUntil))}`
  return usageOf(record, now, { problem, remedy: START_WATCHING })
}

/** Stands in for a missing Pod object. A must-gather has a directory for every pod, so the logs name them all. */
function podOfLog(name: string, files: LogFile[], { found }: RecordRead): ServerPod {
  const stored = found?.value?.stock?.logs.findLast(({ pod }) => pod === name)
  const restarts = Math.max(...files.filter(({ pod }) => pod === name).map((file) => restartsBefore(file) || 0))
  return { name, uid: stored?.uid ?? name, node: stored?.node ?? name, restarts, kind: 'stock' }
}

/** For a dump without a date. A copy resets the time of its files, so its record must be recent too. */
function doubtOfAge(logs: LogFile[], { found }: RecordRead): UsageProblem | undefined {
  const savedAt = Math.max(0, ...logs.map(({ modifiedAt }) => modifiedAt))
  const takenAt = found?.ok ? Math.min(savedAt, Date.parse(found.value.watchedUntil)) : savedAt
  if (!wasBrokenOff({ watchedUntil: isoTime(takenAt) }, isoTime(Date.now()))) return undefined
  return {
    problem: `the dump seems to be from ${minuteOf(takenAt)}, and later requests are not in it`,
    remedy: 'Check the cluster itself, or a whole must-gather with its timestamp file.',
  }
}

/** The server pods, and the log files if the objects are a must-gather's. */
async function serversIn(objects: Objects, recorded: RecordRead): Promise<Servers> {
  const listed = await objects.list(PODS)
  const files = (await objects.logFiles?.(OPERATOR_NAMESPACE, STOCK_CONTAINER)) ?? []
  const pods = listed.items.filter((pod) => pod !== undefined)
  for (const { pod } of files) {
    if (pods.every(({ name }) => name !== pod)) pods.push(podOfLog(pod, files, recorded))
  }
  const doubt = objects.api && listed.gap && cannotListPods(listed.gap.why)
  return { pods, files, errors: listed.errors, doubt }
}

/** Reads on from the record, if there is one. Returns why some requests could not be seen, if they could not. */
async function readLogs(
  logs: StockLogs,
  { api }: Objects,
  { pods, files }: Servers,
): Promise<UsageProblem | undefined> {
  logs.setPods(pods)
  const doubts = stockPodsAmong(pods).map((pod) => {
    const read = api ? logOfPod(api, pod) : logInDump(files, pod)
    const shouldRetry = ({ error }: { error: Error }): boolean => api !== undefined && error instanceof CutLogError
    const reading = pRetry(() => logs.logOf(pod).catchUp(read), { ...ON_CUT, shouldRetry })
    return reading.catch((error: unknown) => cannotReadLog(pod.name, error))
  })
  return (await Promise.all(doubts)).find((doubt) => doubt !== undefined) ?? undefined
}

/** Adds the lines that the record has not counted yet, as a server's next write would. */
async function usageWithLogs(
  objects: Objects,
  { found, doubt: recordDoubt }: RecordRead,
  servers: Servers,
  { isPool, takenAt, nodesCreated }: UsageQuestion,
): Promise<Usage> {
  const start = isoTime(takenAt ?? Date.now())
  const record = found?.value ?? { ...newRecord(start), stock: unseenStock(start) }
  const logs = new StockLogs({ isPool, recorder: new Recorder() })
  logs.resumeFrom(record)
  // Without a record, the logs are all there is to know.
  const doubt = (await readLogs(logs, objects, servers)) ?? (recordDoubt?.isFault ? recordDoubt : undefined)

  const news = { ...sumCounts(logs.counts), stock: { ...logs.news, seesAll: doubt === undefined, nodesCreated } }
  const now = isoTime(takenAt ?? Date.now())
  return { ...usageOf(addToRecord(record, news, now), now, doubt), stockServerRuns: true }
}

/** The record, and what the stock server's logs add to it. A state directory wins over the ConfigMap. */
export async function readUsage(objects: Objects, question: UsageQuestion): Promise<Usage> {
  const { stateDir, takenAt } = question
  const { api } = objects
  const store = usageStoreFor(stateDir, api)
  if (objects.origin === 'repository') return usageInRecord(await readStore(store))
  const dumped = store ? undefined : await objects.list(USAGE_RECORD)
  const recorded = dumped
    ? withDoubt(CONFIG_MAP_NAME, dumped.items[0] ?? recordInConfigMap(undefined))
    : await readStore(store)
  const servers = await serversIn(objects, recorded)
  if (servers.doubt) return { ...usageInRecord(recorded), ...servers.doubt }

  async function usageSeen(): Promise<Usage> {
    if (stockPodsAmong(servers.pods).length === 0) {
      if (dumped?.items.length === 0) return { entries: [], ...NOT_DUMPED }
      return { ...usageInRecord(recorded, takenAt), stockServerRuns: api ? false : undefined }
    }
    const usage = await usageWithLogs(objects, recorded, servers, question)
    return api || usage.problem || takenAt !== undefined ? usage : { ...usage, ...doubtOfAge(servers.files, recorded) }
  }

  // What cannot be read may be a record or a server that has seen more.
  const problem = whyIncomplete({ items: [], errors: [...servers.errors, ...(dumped?.errors ?? [])] })
  return { ...(await usageSeen()), ...(problem && { problem, remedy: undefined }) }
}

export interface StockFetches {
  fetches: Fetch[]
  /** Since when the logs of all stock pods are whole. */
  since?: string
  /** Why they may lack a boot even so. */
  problem?: string
}

/** Every fetch and refused certificate that the stock server logged in the last day, whatever the record has counted. */
export async function readStockFetches(objects: Objects, now = objects.takenAt ?? Date.now()): Promise<StockFetches> {
  const recorder = new Recorder(() => now, new MachineTable(Infinity))
  const logs = new StockLogs({ isPool: () => true, recorder })
  const servers = await serversIn(objects, {})
  const doubt = servers.doubt ?? (await readLogs(logs, objects, servers))
  const since = latest(logs.news.logs.flatMap(({ progress }) => [progress.began, progress.gapUntil]))
  const problem = doubt?.problem ?? (since ? undefined : 'there is no log of the stock server')
  return { fetches: recorder.machines.contents.fetches, since, problem }
}
