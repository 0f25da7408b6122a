// Counts each line of the stock pods' logs once, across restarts, rotations and other readers.
import type { LogMark, LogProgress, UsageRecord } from '../../../schemas/usage.js'
import { isoTime } from '../../core/wording.js'
import { hasStatus } from '../../kubernetes/api.js'
import { type LogLine, type LogQuery, NotALogError, type ReadLog } from '../../kubernetes/pod-logs.js'
import { latest, type StockNews } from '../coverage.js'
import { type Counts, Tally } from '../record.js'
import type { LoggedRequest, Recorder } from '../recorder.js'
import { readStockLine, type StockFailure, type StockRequest } from './line.js'
import { type ServerPod, stockPodsAmong } from './pods.js'

export interface LogListener {
  isPool: (name: string) => boolean
  recorder: Recorder
}

/** Whether everything that the pod logged before a container started has been counted. */
type Past = 'counted' | 'unknown'

/** A container may need a moment to write its first line. */
const STARTING_MS = 10_000

const isStarting = ({ startedAt = '' }: ServerPod): boolean => Date.now() - Date.parse(startedAt) < STARTING_MS

const UNREAD: LogProgress = { lines: 0, ended: false }
/** A failure is logged this few requests after its own, even when many machines boot at once. */
const MOST_UNANSWERED = 100
/** The kubelet and the runtime write one instant in different ways. */
const ZEROS_AND_UTC = /0*(?:Z|\+00:00)$/

const isSameMark = (a: LogMark | undefined, b: LogMark | undefined): boolean =>
  a?.repeat === b?.repeat && a?.time.replace(ZEROS_AND_UTC, '') === b?.time.replace(ZEROS_AND_UTC, '')

const markAfter = (mark: LogMark | undefined, { time }: LogLine): LogMark => ({
  time,
  repeat: mark?.time === time ? mark.repeat + 1 : 1,
})

/** The node's clock may be ahead of ours. */
const timeOf = ({ time }: LogLine): number => Math.min(Date.parse(time), Date.now())

const isSamePlace = (a: LogProgress, b: LogProgress): boolean => a.lines === b.lines && isSameMark(a.mark, b.mark)

export const isAbsent = (error: unknown): boolean => error instanceof NotALogError || hasStatus(error, 400, 404)

/**
 * The log of one pod. Its counts and its cursor go into the record in one write, and only if the record is still at the
 * place where the counting began. So several processes can read one log and count it once.
 */
export class StockLog {
  progress: LogProgress
  tally = new Tally()
  /** Set once its pod is gone and nothing more will be read. It is forgotten after the next write. */
  isFinished = false
  /** Where the record is, as far as this process knows. */
  #recorded: LogProgress
  #reading = new AbortController()
  #announcedUntil = -Infinity
  /** Set while lines are read a second time, so that they raise no second alert. */
  #isRereading = false
  readonly #lastRequests: LoggedRequest[] = []

  constructor(
    public pod: ServerPod,
    private readonly listener: LogListener,
    stored = UNREAD,
  ) {
    this.#recorded = stored
    this.progress = { ...stored }
  }

  /** Aborted when the reading that is under way is interrupted. */
  get signal(): AbortSignal {
    return this.#reading.signal
  }

  interrupt(): void {
    this.#reading.abort()
    this.#reading = new AbortController()
  }

  /** If another process has written the record meanwhile, drops what was counted here and goes on from its place. */
  resumeFrom(stored = UNREAD): void {
    const { progress } = this
    const isSameAsOurs = isSamePlace(stored, progress)
    if (isSamePlace(stored, this.#recorded)) {
      progress.began ??= stored.began
      progress.gapUntil = latest([progress.gapUntil, stored.gapUntil])
      progress.ended ||= isSameAsOurs && stored.ended
      return
    }
    this.tally = new Tally()
    this.#recorded = stored
    this.progress = { ...stored, ended: stored.ended || (isSameAsOurs && progress.ended) }
    if (isSameAsOurs) return
    this.#isRereading = true
    this.interrupt()
  }

  /** Call as a write begins, and call the result if it succeeds. */
  beginWrite(): () => void {
    const written = { ...this.progress }
    const forgetCounts = this.tally.beginWrite()
    return () => {
      forgetCounts()
      this.#recorded = written
    }
  }

  /** Reads to the present end of the log. */
  async catchUp(read: ReadLog): Promise<void> {
    const start = isoTime(Date.now())
    if (!(await this.#readOn(read))) this.#noteEmptyLog()
    this.progress.readUntil = start
  }

  /** Reads new lines as they come. Returns whether it saw all of them until the stream ended. */
  async follow(read: ReadLog): Promise<boolean> {
    const query = { container: 'current', follow: true } as const
    if (this.progress.mark) return this.#readAfterMark(read, query)
    await this.#readFromStart(read, query)
    return true
  }

  /** Returns false if the current container's log has neither the mark nor a later line. */
  async #readOn(read: ReadLog): Promise<boolean> {
    const query = { container: 'current' } as const
    if (await this.#readAfterMark(read, query)) return true
    const { lines } = this.progress
    const past = await this.#readPrevious(read)
    // While a container waits to be restarted, its log is both the previous and the current one.
    if (this.progress.lines > lines && (await this.#readAfterMark(read, query))) return true
    return this.#readFromStart(read, query, past)
  }

  /** The log has just been rotated. If there is no mark, that was noted before. */
  #noteEmptyLog(): void {
    if (isStarting(this.pod)) throw new NotALogError('it is still empty')
    const { progress } = this
    if (progress.mark || !progress.began) this.#noteGap(Date.now())
    progress.began ??= isoTime(Date.now())
    progress.rotatedAfter = progress.mark?.time ?? progress.rotatedAfter
    progress.mark = undefined
  }

  /** Reads what is left in the log of the container before the last restart. */
  async #readPrevious(read: ReadLog): Promise<Past> {
    const { restarts } = this.pod
    const query = { container: 'previous' } as const
    try {
      if (await this.#readAfterMark(read, query)) return 'counted'
      const past = this.progress.began === undefined && restarts <= 1 ? 'counted' : 'unknown'
      if (await this.#readFromStart(read, query, past)) return 'counted'
    } catch (error) {
      if (!isAbsent(error)) throw error
    }
    const isFirstContainer = restarts === 0 && this.progress.began === undefined
    return isFirstContainer ? 'counted' : 'unknown'
  }

  /** Counts the lines after the last one counted. Returns whether this log has that line. */
  async #readAfterMark(read: ReadLog, query: LogQuery): Promise<boolean> {
    const { mark } = this.progress
    if (!mark) return false
    // After a line from the future, the kubelet would hide the lines that follow it.
    const since = Date.parse(mark.time) <= Date.now() ? mark.time : undefined
    let place: LogMark | undefined
    let isFound = false
    await this.#eachLine(read, { ...query, since }, (line) => {
      if (isFound) return this.#count(line)
      place = markAfter(place, line)
      isFound = isSameMark(place, mark)
    })
    return isFound
  }

  /** Counts the new lines of a log that lacks the mark, and notes what is lost before them. Returns whether it has any. */
  async #readFromStart(read: ReadLog, query: LogQuery, past?: Past): Promise<boolean> {
    const { mark, rotatedAfter, readUntil } = this.progress
    const lastCounted = Date.parse(mark?.time ?? rotatedAfter ?? '')
    const countedUntil = lastCounted <= Date.now() ? lastCounted : -Infinity
    let isFirst = true
    await this.#eachLine(read, query, (line) => {
      if (!isFirst) return this.#count(line)
      const time = Date.parse(line.time)
      if (time < countedUntil) return
      const isStart = readStockLine(line.text).kind === 'start'
      if (time === countedUntil && !isStart) return
      isFirst = false
      this.progress.mark = undefined
      this.#count(line)
      if (past === undefined || (isStart && past === 'counted')) return
      // A log that does not begin with the server's start has been rotated.
      if (!isStart || readUntil === undefined) return this.#noteGap(timeOf(line))
      this.progress.restartGap = { from: readUntil, until: isoTime(timeOf(line)) }
    })
    return !isFirst
  }

  async #eachLine(read: ReadLog, query: LogQuery, take: (line: LogLine) => void): Promise<void> {
    const { signal } = this
    for await (const lines of read({ ...query, signal })) {
      signal.throwIfAborted()
      for (const line of lines) take(line)
    }
    signal.throwIfAborted()
  }

  #count(line: LogLine): void {
    const { progress } = this
    const { recorder } = this.listener
    const time = timeOf(line)
    progress.mark = markAfter(progress.mark, line)
    progress.lines++
    progress.began ??= isoTime(time)
    const read = readStockLine(line.text)
    if (read.kind === 'unknown' || line.followsGap) this.#noteGap(time)
    const request = read.kind === 'request' ? this.#requestOf(read.request, time) : undefined
    if (request) recorder.count(request, time, this.tally)

    if (this.#isRereading && time <= this.#announcedUntil) return
    this.#isRereading = false
    this.#announcedUntil = time
    if (read.kind === 'certificate-rejected') recorder.certificateRejected(read.address, time)
    if (read.kind === 'failure') this.#announceFailure(read)
    if (!request) return
    recorder.logged(request)
    // Holding on to each line of a long history, however briefly, would grow the heap.
    if (!recorder.isRecent(time)) return
    if (this.#lastRequests.push(request) > MOST_UNANSWERED) this.#lastRequests.shift()
  }

  #requestOf({ pool, address, agent, spec, negotiation, isSpec2 }: StockRequest, time: number): LoggedRequest {
    const poolExists = this.listener.isPool(pool)
    return { client: { address, agent }, pool, poolExists, spec, negotiation, isSpec2, time, server: this.pod.name }
  }

  #announceFailure({ pool, outcome, cause }: StockFailure): void {
    const index = this.#lastRequests.findLastIndex((request) => pool === undefined || request.pool === pool)
    const [request] = index < 0 ? [] : this.#lastRequests.splice(index, 1)
    if (request) this.listener.recorder.logged(request, { outcome, cause })
  }

  /** Requests until this time may have been missed. */
  #noteGap(until: number): void {
    this.progress.gapUntil = latest([this.progress.gapUntil, isoTime(until)])
  }
}

/** What this process has read of the stock pods' logs, kept in step with the record. */
export class StockLogs {
  readonly #logs = new Map<string, StockLog>()
  #pods: ServerPod[] | undefined
  #stored = new Map<string, LogProgress>()

  constructor(private readonly listener: LogListener) {}

  get stockServerRuns(): boolean | undefined {
    return this.#pods && stockPodsAmong(this.#pods).length > 0
  }

  get counts(): Counts[] {
    return [...this.#logs.values()].map(({ tally }) => tally.counts)
  }

  get news(): Omit<StockNews, 'seesAll'> {
    const logs = [...this.#logs.values()].map(({ pod, progress }) => ({
      uid: pod.uid,
      pod: pod.name,
      node: pod.node,
      progress: { ...progress },
    }))
    const current = this.#pods && stockPodsAmong(this.#pods).map(({ uid }) => uid)
    return { current, hasOtherPods: current?.length !== this.#pods?.length, logs }
  }

  /** The server pods that exist, or undefined while that is not known. */
  setPods(pods: ServerPod[] | undefined): void {
    this.#pods = pods
    for (const pod of stockPodsAmong(pods ?? [])) Object.assign(this.logOf(pod), { pod, isFinished: false })
  }

  logOf(pod: ServerPod): StockLog {
    const log = this.#logs.get(pod.uid) ?? new StockLog(pod, this.listener, this.#stored.get(pod.uid))
    this.#logs.set(pod.uid, log)
    return log
  }

  /** Call with the record as it is stored, before anything is added to it. */
  resumeFrom({ stock }: UsageRecord): void {
    this.#stored = new Map(stock?.logs.map(({ uid, progress }) => [uid, progress]))
    for (const [uid, log] of this.#logs) log.resumeFrom(this.#stored.get(uid))
  }

  /** Call as a write begins, and call the result if it succeeds. */
  beginWrite(): () => void {
    const logs = [...this.#logs.values()]
    const writes = logs.map((log) => log.beginWrite())
    const finished = logs.filter(({ isFinished }) => isFinished)
    return () => {
      for (const succeeded of writes) succeeded()
      for (const { pod } of finished) this.#logs.delete(pod.uid)
    }
  }
}
