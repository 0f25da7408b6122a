import type { LogMark } from '../../../schemas/usage.js'
import { isoTime } from '../../core/wording.js'
import { hasStatus } from '../../kubernetes/api.js'
import { type LogLine, type LogQuery, NotALogError } from '../../kubernetes/pod-logs.js'
import { isSameMark, type LogCounter, markAfter, timeOf } from './counter.js'
import type { ServerPod } from './pods.js'

/** Reads the log of one pod, from the API or from a dump. */
export type ReadLog = (query: LogQuery) => AsyncIterable<LogLine[]>

/** Whether everything that the pod logged before a container started has been counted. */
type Past = 'counted' | 'unknown'

/** A container may need a moment to write its first line. */
const STARTING_MS = 10_000

const isStarting = ({ startedAt = '' }: ServerPod): boolean => Date.now() - Date.parse(startedAt) < STARTING_MS

/** Finds the uncounted lines of one pod's log, across restarts and rotations, and notes what is lost. */
export class LogReader {
  #reading = new AbortController()

  constructor(readonly counter: LogCounter) {}

  /** Aborted when the reading that is under way is interrupted. */
  get signal(): AbortSignal {
    return this.#reading.signal
  }

  interrupt(): void {
    this.#reading.abort()
    this.#reading = new AbortController()
  }

  /** Reads to the present end of the log. */
  async catchUp(read: ReadLog, pod: ServerPod): Promise<void> {
    if (await this.#readAfterMark(read, { container: 'current' })) return
    const { lines } = this.counter.progress
    const past = await this.#readPrevious(read, pod)
    // While a container waits to be restarted, its log is both the previous and the current one.
    if (this.counter.progress.lines > lines && (await this.#readAfterMark(read, { container: 'current' }))) return
    if (await this.#readFromStart(read, { container: 'current' }, past)) return
    if (isStarting(pod)) throw new NotALogError('it is still empty')

    // The log has just been rotated. If there is no mark, that was noted before.
    const { progress } = this.counter
    if (progress.mark || !progress.began) this.counter.noteGap(Date.now())
    progress.began ??= isoTime(Date.now())
    progress.rotatedAfter = progress.mark?.time ?? progress.rotatedAfter
    progress.mark = undefined
  }

  /** Reads new lines as they come. Returns whether it saw all of them until the container stopped. */
  async follow(read: ReadLog): Promise<boolean> {
    const query = { container: 'current', follow: true } as const
    if (this.counter.progress.mark) return this.#readAfterMark(read, query)
    await this.#eachLine(read, query, (line) => this.counter.count(line))
    return true
  }

  /** Reads what is left in the log of the container before the last restart. */
  async #readPrevious(read: ReadLog, { restarts }: ServerPod): Promise<Past> {
    const { mark, began, rotatedAfter } = this.counter.progress
    const query = { container: 'previous' } as const
    const isFirstReading = began === undefined
    try {
      if (await this.#readAfterMark(read, query)) return 'counted'
      const past = isFirstReading && restarts <= 1 ? 'counted' : 'unknown'
      if (await this.#readFromStart(read, { ...query, since: mark?.time ?? rotatedAfter }, past)) return 'counted'
    } catch (error) {
      const isAbsent = error instanceof NotALogError || hasStatus(error, 400, 404)
      if (!isAbsent) throw error
    }
    const isFirstContainer = restarts === 0 && this.counter.progress.began === undefined
    return isFirstContainer ? 'counted' : 'unknown'
  }

  /** Counts the lines after the last one counted. Returns whether this log has that line. */
  async #readAfterMark(read: ReadLog, query: LogQuery): Promise<boolean> {
    const { mark } = this.counter.progress
    if (!mark) return false
    // After a line from the future, the kubelet would hide the lines that follow it.
    const since = Date.parse(mark.time) <= Date.now() ? mark.time : undefined
    let place: LogMark | undefined
    let isFound = false
    await this.#eachLine(read, { ...query, since }, (line) => {
      if (isFound) return void this.counter.count(line)
      place = markAfter(place, line)
      isFound = isSameMark(place, mark)
    })
    return isFound
  }

  /** Counts the lines of a log that lacks the mark. Returns whether there were any. */
  async #readFromStart(read: ReadLog, query: LogQuery, past: Past): Promise<boolean> {
    const after = query.since === undefined ? -Infinity : Date.parse(query.since)
    let isFirst = true
    await this.#eachLine(read, query, (line) => {
      if (isFirst && Date.parse(line.time) <= after) return
      if (isFirst) this.counter.progress.mark = undefined
      const kind = this.counter.count(line)
      // A log that does not begin with the server's start has been rotated.
      if (isFirst && (kind !== 'start' || past === 'unknown')) this.counter.noteGap(timeOf(line))
      isFirst = false
    })
    return !isFirst
  }

  async #eachLine(read: ReadLog, query: LogQuery, take: (line: LogLine) => unknown): Promise<void> {
    const { signal } = this
    for await (const lines of read({ ...query, signal })) {
      signal.throwIfAborted()
      for (const line of lines) take(line)
    }
    signal.throwIfAborted()
  }
}
