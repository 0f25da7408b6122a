import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { isoTime, minuteOf } from '../../core/wording.js'
import { logLinesOf } from '../../kubernetes/pod-logs.js'
import { wasBrokenOff } from './coverage.js'
import { readStore, usageInRecord, usageWithLogs, withDoubt, type IsPool, type RecordAndDoubt } from './read.js'
import type { ReadLog } from './stock/log-reader.js'
import { stockPodsAmong, toServerPod, type ServerPod } from './stock/pods.js'
import { CONFIG_MAP_NAME, recordInConfigMap, type UsageStore } from './stores.js'
import type { Doubt, Usage } from './usage.js'

export interface DumpedLog {
  pod: string
  previous: boolean
  file: string
}

/** What a dump or a must-gather holds of the usage ConfigMap, and of the operator's pods and their logs. */
export interface DumpedUsage {
  configMap?: object
  pods: object[]
  logs: DumpedLog[]
  /** Read in place of `configMap`. */
  store?: UsageStore
  /** When the dump was taken, if the report is made for that moment. */
  takenAt?: number
}

const NOT_DUMPED: Doubt = {
  problem: "the inputs have neither the usage record nor the stock server's logs",
  remedy: `Check the cluster itself or a must-gather, or add the ${CONFIG_MAP_NAME} to the dump.`,
}

async function* textOf(file: string): AsyncGenerator<string> {
  yield* createReadStream(file, 'utf8')
  yield '\n'
}

function logInDump(logs: DumpedLog[], { name }: ServerPod): ReadLog {
  return async function* ({ container }) {
    const dumped = logs.find(({ pod, previous }) => pod === name && previous === (container === 'previous'))
    if (dumped) yield* logLinesOf(textOf(dumped.file))
    else if (container === 'current') throw new Error('it is not among the inputs')
  }
}

/** Stands in for a missing Pod object. A must-gather has a directory for every pod, so the logs name them all. */
function podOfLog(name: string, { found }: RecordAndDoubt): ServerPod {
  const stored = found?.value?.stock?.logs.findLast(({ pod }) => pod === name)
  return { name, uid: stored?.uid ?? name, node: stored?.node ?? name, restarts: 0, kind: 'stock' }
}

function serverPodsOf({ pods, logs }: DumpedUsage, recorded: RecordAndDoubt): ServerPod[] {
  const servers = pods.map(toServerPod).filter((pod) => pod !== undefined)
  const withoutObject = new Set(logs.map(({ pod }) => pod))
  for (const { name } of servers) withoutObject.delete(name)
  return [...servers, ...[...withoutObject].map((name) => podOfLog(name, recorded))]
}

/** For a dump without a date. A copy resets the time of its files, so its record must be recent too. */
async function doubtOfAge(logs: DumpedLog[], { found }: RecordAndDoubt): Promise<Doubt | undefined> {
  const files = await Promise.all(logs.map(({ file }) => stat(file).catch(() => undefined)))
  const savedAt = Math.max(0, ...files.map((file) => file?.mtimeMs ?? 0))
  const takenAt = found?.ok ? Math.min(savedAt, Date.parse(found.value.watchedUntil)) : savedAt
  if (!wasBrokenOff({ watchedUntil: isoTime(takenAt) }, isoTime(Date.now()))) return undefined
  return {
    problem: `the dump seems to be from ${minuteOf(takenAt)}, and later requests are not in it`,
    remedy: 'Check the cluster itself, or a whole must-gather with its timestamp file.',
  }
}

export async function readDumpedUsage(dump: DumpedUsage, isPool: IsPool): Promise<Usage> {
  const { configMap, logs, store, takenAt } = dump
  const recorded = store ? await readStore(store) : withDoubt(CONFIG_MAP_NAME, recordInConfigMap(configMap))
  const pods = serverPodsOf(dump, recorded)
  if (stockPodsAmong(pods).length === 0) {
    return store || configMap ? usageInRecord(recorded, takenAt) : { entries: [], ...NOT_DUMPED }
  }
  const usage = await usageWithLogs(recorded, pods, (pod) => logInDump(logs, pod), isPool, takenAt)
  if (usage.problem || takenAt !== undefined) return usage
  return { ...usage, ...(await doubtOfAge(logs, recorded)) }
}
