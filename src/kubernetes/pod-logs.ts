import { UserError } from '../core/errors.js'
import type { Api } from './api.js'

export interface LogLine {
  /** As the kubelet wrote it, with nanoseconds. */
  time: string
  text: string
  /** Set if lines before it are missing. */
  followsGap?: true
}

export interface LogQuery {
  /** `previous` is the container before the last restart. */
  container: 'current' | 'previous'
  /** A timestamp. Earlier lines of the same second come too. */
  since?: string
  follow?: boolean
  lastLineOnly?: boolean
  signal?: AbortSignal
}

/** Reads the log of one pod, from the API or from a dump. */
export type ReadLog = (query: LogQuery) => AsyncIterable<LogLine[]>

export interface PodContainer {
  namespace: string
  pod: string
  container: string
}

/** The kubelet reports some of its own failures as the text of a log, with status 200. */
export class NotALogError extends UserError {}

export class CutLogError extends UserError {}

/** Go accepts 1 MiB of headers, and quoting can make them four times as long. */
const LONGEST_LINE = 8 * 1024 * 1024
const TIMEOUT_MS = 120_000
/** Whoever follows a log ends the stream sooner. */
const FOLLOW_TIMEOUT_MS = 600_000
const TIMESTAMPED = /^\uFEFF?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))(?: |\r?$)/
const FRACTION = /\.\d+/

function toLine(line: string): LogLine | undefined {
  const [prefix, time] = TIMESTAMPED.exec(line) ?? []
  if (prefix === undefined || time === undefined || Number.isNaN(Date.parse(time))) return undefined
  return { time, text: line.slice(prefix.length).trimEnd() }
}

/**
 * Splits a log into lines, a piece at a time. A last line without its line break is left for the next reading. A line
 * without a timestamp is an error, but only after every other line has been given.
 */
export async function* logLinesOf(pieces: AsyncIterable<string>): AsyncGenerator<LogLine[]> {
  let rest = ''
  let hasOtherText = false
  for await (const piece of pieces) {
    const texts = piece.split('\n')
    texts[0] = rest + texts[0]
    rest = texts.pop() ?? ''
    const lines = texts.filter((text) => text.trim() !== '').map(toLine)
    hasOtherText ||= lines.includes(undefined)
    yield lines.filter((line) => line !== undefined)
    if (rest.length > LONGEST_LINE) throw new NotALogError('it has a line of more than 8 MiB')
  }
  if (hasOtherText || (rest.trim() !== '' && !toLine(rest))) throw new NotALogError('it has a line without a timestamp')
}

export function readPodLog(api: Api, where: PodContainer, query: LogQuery): AsyncGenerator<LogLine[]> {
  const { container, since, follow, lastLineOnly, signal } = query
  const text = api.text(`/api/v1/namespaces/${where.namespace}/pods/${where.pod}/log`, {
    query: {
      container: where.container,
      timestamps: 'true',
      ...(container === 'previous' && { previous: 'true' }),
      ...(since && { sinceTime: since.replace(FRACTION, '') }),
      ...(lastLineOnly && { tailLines: '1' }),
      ...(follow && { follow: 'true' }),
    },
    timeoutMs: follow ? FOLLOW_TIMEOUT_MS : TIMEOUT_MS,
    signal,
  })
  return logLinesOf(text)
}

/**
 * The API server ends a log with a clean 200 even when its connection to the kubelet broke. So the last line is asked
 * for first, and a reading that does not reach it fails.
 */
export const failingIfCut = (read: ReadLog): ReadLog =>
  async function* (query) {
    if (query.follow) return yield* read(query)
    let last: LogLine | undefined
    for await (const lines of read({ ...query, lastLineOnly: true })) last = lines.at(-1) ?? last
    let isEmpty = true
    let hasReachedLast = false
    for await (const lines of read(query)) {
      isEmpty &&= lines.length === 0
      hasReachedLast ||= lines.some(({ time, text }) => time === last?.time && text === last.text)
      yield lines
    }
    if (last ? !hasReachedLast : !isEmpty) throw new CutLogError('it was cut short')
  }
