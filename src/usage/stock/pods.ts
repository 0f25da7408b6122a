// The stock server's pods, and where their logs come from.
import { pipeline } from 'node:stream'
import { createGunzip } from 'node:zlib'
import * as z from 'zod'
import { OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { causeOf } from '../../core/errors.js'
import { ok } from '../../core/finding.js'
import { type Api, hasStatus } from '../../kubernetes/api.js'
import type { ApiResource, LogFile } from '../../kubernetes/objects.js'
import {
  CutLogError,
  failingIfCut,
  type LogLine,
  logLinesOf,
  type ReadLog,
  readPodLog,
} from '../../kubernetes/pod-logs.js'
import type { UsageProblem } from '../record.js'

/** A pod of the DaemonSet machine-config-server. */
export interface ServerPod {
  name: string
  uid: string
  node: string
  restarts: number
  startedAt?: string
  /** A `replacement` is a pod of this server, which keeps the usage record itself. A `pending` one has never run. */
  kind: 'stock' | 'replacement' | 'pending'
}

const APP = 'machine-config-server'
export const STOCK_CONTAINER = 'machine-config-server'
const REPLACEMENT_ACCOUNT = 'machine-config-server-replacement'

export const SERVER_PODS = {
  path: `/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods`,
  query: { labelSelector: `k8s-app=${APP}` },
}

const containerStatus = z.object({
  name: z.string(),
  restartCount: z.int().catch(0),
  state: z
    .object({ waiting: z.unknown().optional(), running: z.object({ startedAt: z.string().nullish() }).nullish() })
    .catch({}),
  lastState: z.object({ terminated: z.unknown().optional() }).catch({}),
})

const serverPod = z.object({
  metadata: z.object({ name: z.string(), uid: z.string().optional(), labels: z.object({ 'k8s-app': z.literal(APP) }) }),
  spec: z.object({ nodeName: z.string().nullish(), serviceAccountName: z.string().nullish() }),
  status: z.object({ containerStatuses: z.array(containerStatus) }).catch({ containerStatuses: [] }),
})

/** Undefined for any other pod. */
export function toServerPod(object: unknown): ServerPod | undefined {
  const parsed = serverPod.safeParse(object)
  if (!parsed.success) return undefined
  const { metadata, spec, status } = parsed.data
  const container = status.containerStatuses.find(({ name }) => name === STOCK_CONTAINER)
  const restarts = container?.restartCount ?? 0
  const hasNeverRun = container?.state.waiting && restarts === 0 && !container.lastState.terminated
  const kind = spec.serviceAccountName === REPLACEMENT_ACCOUNT ? 'replacement' : 'stock'
  return {
    name: metadata.name,
    uid: metadata.uid ?? metadata.name,
    node: spec.nodeName ?? '',
    restarts,
    startedAt: container?.state.running?.startedAt ?? undefined,
    kind: hasNeverRun || !spec.nodeName ? 'pending' : kind,
  }
}

export const stockPodsAmong = (pods: ServerPod[]): ServerPod[] => pods.filter(({ kind }) => kind === 'stock')

export const PODS: ApiResource<ServerPod | undefined> = {
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: OPERATOR_NAMESPACE,
  label: { key: 'k8s-app', value: APP },
  read: ({ object }) => ok(toServerPod(object)),
}

export const cannotListPods = (cause: string): UsageProblem => ({
  problem: `it is not known whether a stock server answers requests, because its pods cannot be listed: ${cause}`,
  remedy: `Let the role list and watch pods, and get pods/log, in ${OPERATOR_NAMESPACE}.`,
  isFault: true,
})

export const cannotReadLog = (pod: string, error: unknown): UsageProblem => ({
  problem: `the log of the stock pod ${pod} cannot be read: ${causeOf(error)}`,
  remedy: hasStatus(error, 403)
    ? `Let the role get pods/log in ${OPERATOR_NAMESPACE}.`
    : `Find out why \`oc logs -n ${OPERATOR_NAMESPACE} ${pod} --timestamps\` does not give that log.`,
  isFault: true,
})

export function logOfPod(api: Api, { name }: ServerPod): ReadLog {
  const where = { namespace: OPERATOR_NAMESPACE, pod: name, container: STOCK_CONTAINER }
  return failingIfCut((query) => readPodLog(api, where, query))
}

/** The number is the container's count of restarts, and the names of one container sort by age. */
const ROTATED = /^rotated\/(\d+)\.log\.\d{8}-\d{6}(?:\.gz)?$/
/** A rotated file is as the runtime wrote it. `P` marks a part of a long line. */
const RUNTIME_PREFIX = /^(?:stdout|stderr) ([FP]) ?/

/** Between two files, a silence in which the log usually has this many lines is a gap. */
const LONGEST_SEAM_LINES = 100

/** NaN for a file that is not a rotated one. */
export const restartsBefore = ({ name }: LogFile): number => Number(ROTATED.exec(name)?.[1])

/** An unfinished last line is given too, since it may be a request. */
async function* textOf({ name, open }: LogFile): AsyncGenerator<string> {
  const bytes = name.endsWith('.gz') ? pipeline(open(), createGunzip(), () => undefined) : open()
  let last = ''
  for await (last of bytes.setEncoding('utf8')) yield last
  if (last.endsWith('\n') || (last === '' && !ROTATED.test(name))) return
  yield '\n'
  throw new CutLogError(`${name} was cut short`)
}

async function* rotatedLines(file: LogFile): AsyncGenerator<LogLine[]> {
  let begun: LogLine | undefined
  for await (const parts of logLinesOf(textOf(file))) {
    yield parts.flatMap(({ time, text }) => {
      const [prefix = '', tag] = RUNTIME_PREFIX.exec(text) ?? []
      const line = { time: begun?.time ?? time, text: (begun?.text ?? '') + text.slice(prefix.length) }
      begun = tag === 'P' ? line : undefined
      return begun ? [] : [line]
    })
  }
  if (begun) yield [begun]
}

/**
 * One log from its files. After a rotation in the middle of the gathering, two files overlap. With `--since` the last
 * one begins late, which shows as a long silence in a log that is busy enough to be rotated.
 */
async function* joined(files: AsyncIterable<LogLine[]>[]): AsyncGenerator<LogLine[]> {
  const seen = { lines: 0, from: Infinity, until: -Infinity }
  for (const file of files) {
    const before = { ...seen }
    for await (const all of file) {
      const lines = all.filter(({ time }) => Date.parse(time) > before.until)
      const [first] = lines
      if (!first) continue
      const time = Date.parse(first.time)
      const usualSilence = (time - before.from) / before.lines
      const isLate = before.lines > 0 && time - before.until > LONGEST_SEAM_LINES * usualSilence
      if (seen.lines === before.lines && isLate) first.followsGap = true
      seen.lines += lines.length
      seen.from = Math.min(seen.from, time)
      seen.until = Date.parse((lines.at(-1) ?? first).time)
      yield lines
    }
  }
}

/** A container's log in a must-gather: its rotated files, and then what `oc logs` gave. */
export function logInDump(all: LogFile[], { name: pod, restarts }: ServerPod): ReadLog {
  const files = all.filter((file) => file.pod === pod).sort((a, b) => (a.name < b.name ? -1 : 1))
  const named = (wanted: string): LogFile | undefined => files.find(({ name }) => name === wanted)
  return async function* ({ container }) {
    // oc writes the second file when its first attempt has failed.
    const newest = named(`${container}.insecure.log`) ?? named(`${container}.log`)
    if (!newest && container === 'current') throw new Error('it is not among the inputs')
    if (!newest) return
    const number = container === 'current' ? restarts : restarts - 1
    // The kubelet has both files while it compresses one.
    const rotated = files.filter((file) => restartsBefore(file) === number && !named(`${file.name}.gz`))
    yield* joined([...rotated.map(rotatedLines), logLinesOf(textOf(newest))])
  }
}
