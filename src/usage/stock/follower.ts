import type { Logger } from 'pino'
import { pause } from '../../core/tasks.js'
import type { Doubt } from '../usage.js'
import { cannotReadLog, logNotRead } from './doubts.js'
import type { LogReader, ReadLog } from './log-reader.js'
import type { ServerPod } from './pods.js'

export interface FollowTiming {
  /** A quiet stream looks the same as a dead one, so it is given up after this long and the log is read again. */
  renewMs: number
  firstRetryMs: number
  longestRetryMs: number
  /** How long the stream of a deleted pod may take to end. */
  drainMs: number
}

export const FOLLOW_TIMING: FollowTiming = { renewMs: 60_000, firstRetryMs: 250, longestRetryMs: 5000, drainMs: 5000 }
/** A pod is removed this soon after its container has stopped. */
const REMOVAL_MS = 30_000
/** Only a process that was suspended goes this long without a reading or a failure. */
const LONGEST_UNREAD_MS = 300_000
/** A failure or two is usual while a pod stops or starts. */
const FAILURES_BEFORE_WARNING = 3

/** Follows the log of one stock pod for as long as the pod exists. */
export class LogFollower {
  readonly #stopping = new AbortController()
  #caughtUpAt = -Infinity
  #failure: Doubt | undefined
  #failures = 0
  #retries = 0
  /** When the stream last ended by itself, and how many lines had been counted then. */
  #end: { at: number; lines: number } | undefined
  readonly #running: Promise<void>

  constructor(
    public pod: ServerPod,
    private readonly reader: LogReader,
    private readonly read: ReadLog,
    private readonly log: Logger,
    private readonly timing: FollowTiming,
  ) {
    this.#running = this.#run()
  }

  /** Why the pod's requests cannot be seen at present, if they cannot. */
  get doubt(): Doubt | undefined {
    const isFresh = performance.now() - this.#caughtUpAt < LONGEST_UNREAD_MS
    return this.#failure ?? (isFresh ? undefined : logNotRead(this.pod.name))
  }

  close(): void {
    this.#stopping.abort()
    this.reader.interrupt()
  }

  /** The pod is gone. Takes the last lines that are on their way, and notes whether the log was seen to its end. */
  async drain(): Promise<void> {
    this.#stopping.abort()
    const timer = setTimeout(() => this.reader.interrupt(), this.timing.drainMs)
    await this.#running
    clearTimeout(timer)
    const { progress } = this.reader.counter
    if (this.#end?.lines === progress.lines && performance.now() - this.#end.at < REMOVAL_MS) progress.ended = true
  }

  async #run(): Promise<void> {
    const { firstRetryMs, longestRetryMs } = this.timing
    while (!this.#stopping.signal.aborted) {
      const { signal } = this.reader
      try {
        await this.#catchUpAndFollow()
      } catch (error) {
        if (!signal.aborted) this.#noteFailure(error)
      }
      if (signal.aborted) this.#retries = 0
      else await pause(Math.min(firstRetryMs * 2 ** this.#retries++, longestRetryMs), this.#stopping.signal)
    }
  }

  async #catchUpAndFollow(): Promise<void> {
    const { reader } = this
    await reader.catchUp(this.read, this.pod)
    if (this.#failures >= FAILURES_BEFORE_WARNING) {
      this.log.info({ pod: this.pod.name }, "the stock server's log can be read again")
    }
    this.#caughtUpAt = performance.now()
    this.#failure = undefined
    this.#failures = 0

    const renewal = setTimeout(() => reader.interrupt(), this.timing.renewMs)
    // A stream that fails loses nothing: the next round reads what it missed.
    const hasEnded = await reader.follow(this.read).catch(() => false)
    clearTimeout(renewal)
    if (hasEnded) this.#end = { at: performance.now(), lines: reader.counter.progress.lines }
  }

  #noteFailure(error: unknown): void {
    const failure = cannotReadLog(this.pod.name, error)
    this.#failures++
    this.#failure = this.#failures < FAILURES_BEFORE_WARNING ? { problem: failure.problem } : failure
    if (this.#failures !== FAILURES_BEFORE_WARNING) return
    this.log.warn({ pod: this.pod.name, cause: failure.problem }, "cannot read the stock server's log; retrying")
  }
}
