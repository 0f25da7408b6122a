import type { LogMark, LogProgress } from '../../../schemas/usage.js'
import { isDiffAgent } from '../../core/user-agent.js'
import { isoTime } from '../../core/wording.js'
import type { LogLine } from '../../kubernetes/pod-logs.js'
import { type Counts, Tally } from '../tally.js'
import { latest } from '../times.js'
import { readStockLine, type StockLine, type StockRequest } from './line.js'

export interface LoggedRequest extends StockRequest {
  time: number
  poolExists: boolean
  /** The pod that answered it. */
  server: string
}

export interface LogListener {
  isPool: (name: string) => boolean
  /** Hears of each request that this process reads, once. */
  onRequest?: (request: LoggedRequest) => void
}

const UNREAD: LogProgress = { lines: 0, ended: false }

export const isSameMark = (a: LogMark | undefined, b: LogMark | undefined): boolean =>
  a?.time === b?.time && a?.repeat === b?.repeat

export const markAfter = (mark: LogMark | undefined, { time }: LogLine): LogMark => ({
  time,
  repeat: mark?.time === time ? mark.repeat + 1 : 1,
})

/** The node's clock may be ahead of ours. */
export const timeOf = ({ time }: LogLine): number => Math.min(Date.parse(time), Date.now())

const isSamePlace = (a: LogProgress, b: LogProgress): boolean => a.lines === b.lines && isSameMark(a.mark, b.mark)

/**
 * Counts the lines of one pod's log. Its counts and its place in the log go into the record in one write, and only if
 * the record is still at the place where the counting began. So several processes can read one log and count it once.
 */
export class LogCounter {
  progress: LogProgress
  /** Where the record is, as far as this process knows. */
  #recorded: LogProgress
  #tally = new Tally()
  #announcedUntil = -Infinity
  /** Set after giving way to another process, until the lines that this one has announced are passed. */
  #isRereading = false

  constructor(
    private readonly pod: string,
    stored: LogProgress | undefined,
    private readonly listener: LogListener,
  ) {
    this.#recorded = stored ?? UNREAD
    this.progress = { ...this.#recorded }
  }

  get counts(): Counts {
    return this.#tally.counts
  }

  count(line: LogLine): StockLine['kind'] {
    const { progress } = this
    progress.mark = markAfter(progress.mark, line)
    progress.lines++
    progress.began ??= isoTime(timeOf(line))
    const read = readStockLine(line.text)
    if (read.kind === 'request') this.#countRequest(read.request, timeOf(line))
    if (read.kind === 'unknown') this.noteGap(timeOf(line))
    return read.kind
  }

  /** Requests until this time may have been missed. */
  noteGap(until: number): void {
    this.progress.gapUntil = latest([this.progress.gapUntil, isoTime(until)])
  }

  /** Gives way if another process has written meanwhile. Returns whether the log must be read on from another place. */
  resumeFrom(stored = UNREAD): boolean {
    const { progress } = this
    const isSameAsOurs = isSamePlace(stored, progress)
    if (isSamePlace(stored, this.#recorded)) {
      progress.began ??= stored.began
      progress.gapUntil = latest([progress.gapUntil, stored.gapUntil])
      progress.ended ||= isSameAsOurs && stored.ended
      return false
    }
    this.#tally = new Tally()
    this.#recorded = stored
    this.progress = { ...stored, ended: stored.ended || (isSameAsOurs && progress.ended) }
    this.#isRereading ||= !isSameAsOurs
    return !isSameAsOurs
  }

  /** Call as a write begins, and call the result if it succeeds. */
  beginWrite(): () => void {
    const written = { ...this.progress }
    const forgetCounts = this.#tally.beginWrite()
    return () => {
      forgetCounts()
      this.#recorded = written
    }
  }

  #countRequest(request: StockRequest, time: number): void {
    const { pool, address, agent, spec, negotiation, isSpec2 } = request
    if (isDiffAgent(agent)) return
    const poolExists = this.listener.isPool(pool)
    const named = negotiation === 'accept'
    // The line does not tell what came of the request, so one for a pool that exists counts as served.
    if (spec && (poolExists || named)) {
      this.#tally.add({ pool: poolExists ? pool : 'unknown', spec, named, address, agent, served: poolExists }, time)
    }
    if (this.#isRereading && time <= this.#announcedUntil) return
    this.#isRereading = false
    this.#announcedUntil = time
    // Spreading `request` here would take a third of the time of reading a log.
    this.listener.onRequest?.({ pool, address, agent, spec, negotiation, isSpec2, time, poolExists, server: this.pod })
  }
}
