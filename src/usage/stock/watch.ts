// Follows the stock server's pods and their logs.
import pRetry from 'p-retry'
import type { Logger } from 'pino'
import { OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { pause } from '../../core/tasks.js'
import type { Api } from '../../kubernetes/api.js'
import { Mirror } from '../../kubernetes/mirror.js'
import type { ReadLog } from '../../kubernetes/pod-logs.js'
import type { StockNews } from '../coverage.js'
import type { UsageProblem } from '../record.js'
import { isAbsent, type LogListener, type StockLog, StockLogs } from './log.js'
import {
  cannotListPods,
  cannotReadLog,
  logOfPod,
  SERVER_PODS,
  type ServerPod,
  stockPodsAmong,
  toServerPod,
} from './pods.js'

export const LOG_TIMING = {
  /** A quiet stream looks the same as a dead one, so it is given up after this long and the log is read again. */
  renewMs: 120_000,
  firstRetryMs: 250,
  longestRetryMs: 5000,
  /** How long the stream of a deleted pod may take to end. */
  drainMs: 5000,
}

/** A pod is removed this soon after its container has stopped. */
const REMOVAL_MS = 30_000
/** Only a process that was suspended goes this long without a reading or a failure. */
const LONGEST_UNREAD_MS = 300_000
/** A failure or two is usual while a pod stops or starts. */
const FAILURES_BEFORE_WARNING = 3

const NO_SERVER: UsageProblem = {
  problem: `no Machine Config Server pod runs in ${OPERATOR_NAMESPACE}, so there is no log to follow`,
  remedy: 'Check the DaemonSet machine-config-server in that namespace.',
  isFault: true,
}

const logNotRead = (pod: string): UsageProblem => ({ problem: `the log of the stock pod ${pod} has not been read yet` })

/** Follows the log of one stock pod for as long as the pod exists. */
export class LogFollower {
  readonly #stopping = new AbortController()
  readonly #running: Promise<void>
  #caughtUpAt = -Infinity
  #failure: UsageProblem | undefined
  #failures = 0
  /** When the stream last ended by itself, and how many lines had been counted then. */
  #end: { at: number; lines: number } | undefined

  constructor(
    private readonly stockLog: StockLog,
    private readonly read: ReadLog,
    private readonly log: Logger,
  ) {
    this.#running = this.#run()
  }

  /** Why the pod's requests cannot be seen at present, if they cannot. */
  get doubt(): UsageProblem | undefined {
    const isFresh = performance.now() - this.#caughtUpAt < LONGEST_UNREAD_MS
    return this.#failure ?? (isFresh ? undefined : logNotRead(this.stockLog.pod.name))
  }

  close(): void {
    this.#stopping.abort()
    this.stockLog.interrupt()
  }

  /** The pod is gone. Takes the last lines that are on their way, and notes whether the log was seen to its end. */
  async drain(): Promise<void> {
    this.#stopping.abort()
    const timer = setTimeout(() => this.stockLog.interrupt(), LOG_TIMING.drainMs)
    await this.#running
    clearTimeout(timer)
    const { progress } = this.stockLog
    if (this.#end?.lines === progress.lines && performance.now() - this.#end.at < REMOVAL_MS) progress.ended = true
    this.stockLog.isFinished = true
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping
    const { firstRetryMs: minTimeout, longestRetryMs: maxTimeout } = LOG_TIMING
    const backoff = { retries: Infinity, minTimeout, maxTimeout, signal }
    while (!signal.aborted) await pRetry(() => this.#round(), backoff).catch(() => pause(maxTimeout, signal))
  }

  /** Reads to the end, and follows until it is interrupted. Any other ending is a failure, to be retried later. */
  async #round(): Promise<void> {
    const { stockLog } = this
    const { signal } = stockLog
    try {
      await stockLog.catchUp(this.read)
    } catch (error) {
      if (signal.aborted) return
      this.#noteFailure(error)
      throw error
    }
    this.#noteCaughtUp()
    const renewal = setTimeout(() => stockLog.interrupt(), LOG_TIMING.renewMs)
    // A stream that fails loses nothing: the next round reads what it missed.
    const hasEnded = await stockLog.follow(this.read).catch(() => false)
    clearTimeout(renewal)
    // A stream that is cut ends as if the container had stopped, but then the next one stays open.
    if (signal.aborted) return void (this.#end = undefined)
    if (hasEnded) this.#end = { at: performance.now(), lines: stockLog.progress.lines }
    throw new Error('the stream has ended')
  }

  #noteCaughtUp(): void {
    if (this.#failures >= FAILURES_BEFORE_WARNING) {
      this.log.info({ pod: this.stockLog.pod.name }, "the stock server's log can be read again")
    }
    this.#caughtUpAt = performance.now()
    this.#failure = undefined
    this.#failures = 0
  }

  #noteFailure(error: unknown): void {
    const pod = this.stockLog.pod.name
    const failure = cannotReadLog(pod, error)
    // The kubelet cannot be reached, so the last stream may have been cut.
    if (!isAbsent(error)) this.#end = undefined
    this.#failures++
    this.#failure = this.#failures < FAILURES_BEFORE_WARNING ? { problem: failure.problem } : failure
    if (this.#failures !== FAILURES_BEFORE_WARNING) return
    this.log.warn({ pod, cause: failure.problem }, "cannot read the stock server's log; retrying")
  }
}

export interface StockWatchOptions extends LogListener {
  /** Whether this process answers requests itself. */
  servesConfigs: boolean
  nodesCreated: () => string[] | undefined
}

export class StockWatch {
  readonly logs: StockLogs
  readonly #pods: Mirror<ServerPod | undefined>
  readonly #followers = new Map<string, LogFollower>()
  readonly #draining = new Set<LogFollower>()
  #state: 'waiting' | 'reading' | 'closed' = 'waiting'

  constructor(
    private readonly api: Api,
    private readonly options: StockWatchOptions,
    private readonly log: Logger,
  ) {
    this.logs = new StockLogs(options)
    const resource = { ...SERVER_PODS, project: toServerPod, optional: "use is Unknown without the stock server's log" }
    this.#pods = new Mirror(api, resource, () => this.#update(), log)
  }

  /** Whether the first attempt to list the pods has ended. */
  get hasListed(): boolean {
    return this.#pods.items !== undefined || this.#pods.outage !== undefined
  }

  /** Why some server's requests cannot be seen at present, if there is a reason. */
  get doubt(): UsageProblem | undefined {
    const cause = this.#pods.denial?.message ?? this.#pods.outage?.cause
    if (cause !== undefined) return cannotListPods(cause)
    if (!this.#pods.items) return { problem: "the stock server's pods have not been listed yet" }
    const pods = this.#serverPods
    if (pods.length === 0 && !this.options.servesConfigs) return NO_SERVER
    const doubts = stockPodsAmong(pods).map(({ uid, name }) => {
      const follower = this.#followers.get(uid)
      return follower ? follower.doubt : logNotRead(name)
    })
    return doubts.find((doubt) => doubt !== undefined)
  }

  get news(): StockNews {
    return { ...this.logs.news, seesAll: this.doubt === undefined, nodesCreated: this.options.nodesCreated() }
  }

  /** Call when the record tells where to read on, and the pools tell which requests could be served. */
  startReading(): void {
    if (this.#state !== 'waiting') return
    this.#state = 'reading'
    this.#update()
  }

  close(): void {
    this.#state = 'closed'
    this.#pods.close()
    for (const follower of [...this.#followers.values(), ...this.#draining]) follower.close()
  }

  get #serverPods(): ServerPod[] {
    return this.#pods.values.filter((pod) => pod !== undefined)
  }

  #update(): void {
    const isListed = this.#pods.items !== undefined && this.#pods.denial === undefined
    this.logs.setPods(isListed ? this.#serverPods : undefined)
    if (!isListed || this.#state !== 'reading') return
    const pods = stockPodsAmong(this.#serverPods)
    for (const pod of pods.filter(({ uid }) => !this.#followers.has(uid))) {
      this.#followers.set(pod.uid, new LogFollower(this.logs.logOf(pod), logOfPod(this.api, pod), this.log))
    }
    for (const [uid, follower] of this.#followers) {
      if (pods.some((pod) => pod.uid === uid)) continue
      this.#followers.delete(uid)
      this.#draining.add(follower)
      void follower.drain().then(() => this.#draining.delete(follower))
    }
  }
}
