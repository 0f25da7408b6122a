import type { Writable } from 'node:stream'
import { pino, type Level, type Logger } from 'pino'
import { remember } from '../core/remember.js'

const FLUSH_MS = 10
const MOST_BUFFERED_BYTES = 1024 * 1024

/** Writes lines in batches, and drops them when the reader is full or gone: serving never waits for a log. */
export class LogSink {
  dropped = 0
  #lines: string[] = []

  constructor(private readonly stream: Writable) {
    stream.on('error', () => undefined)
  }

  write(line: string): void {
    if (this.#lines.push(line) === 1) setTimeout(() => this.flush(), FLUSH_MS)
  }

  flush(): void {
    const lines = this.#lines
    this.#lines = []
    const drop = (): unknown => (this.dropped += lines.length)
    if (this.stream.writableLength > MOST_BUFFERED_BYTES) drop()
    else if (lines.length > 0) this.stream.write(lines.join(''), (error) => error && drop())
  }
}

/** Formatting a date is the dearest part of a line, and under load many lines share a millisecond. */
const timeField = remember((now: number) => `,"time":"${new Date(now).toISOString()}"`)

export const createLog = (level: Level | 'silent', sink?: LogSink): Logger =>
  pino({ level, base: undefined, timestamp: () => timeField(Date.now()) }, sink)
