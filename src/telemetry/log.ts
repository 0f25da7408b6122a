import type { Writable } from 'node:stream'
import { pino, type Level, type Logger } from 'pino'
import { remember } from '../core/remember.js'

const FLUSH_MS = 10
const MOST_BUFFERED_BYTES = 1024 * 1024

/** Writes lines in batches, and drops them when the reader is full, paused or gone: serving never waits for a log. */
export class LogSink {
  dropped = 0
  #timer: NodeJS.Timeout | undefined
  #lines: string[] = []

  constructor(private readonly stream: Writable) {
    stream.on('error', () => undefined)
  }

  get isBehind(): boolean {
    return this.stream.writableLength > 0
  }

  write(line: string): void {
    this.#lines.push(line)
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS)
  }

  flush(): void {
    const lines = this.#lines
    this.#lines = []
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (lines.length === 0) return
    if (this.stream.writableLength > MOST_BUFFERED_BYTES) {
      this.dropped += lines.length
      return
    }
    this.stream.write(lines.join(''), (error) => {
      if (error) this.dropped += lines.length
    })
  }
}

/** Formatting a date is the most costly part of a line, so it is done once a second. */
const isoSecond = remember((second: number) => new Date(second * 1000).toISOString().slice(0, -'.000Z'.length))

function timeField(): string {
  const now = Date.now()
  const milliseconds = String(now % 1000).padStart(3, '0')
  return `,"time":"${isoSecond(Math.floor(now / 1000))}.${milliseconds}Z"`
}

export const createLog = (level: Level | 'silent', sink?: LogSink): Logger =>
  pino({ level, base: undefined, timestamp: timeField }, sink)
