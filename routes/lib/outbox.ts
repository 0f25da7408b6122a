import { EventEmitter, once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { problem, type Problem } from '../../src/core/problem.js'

const MOST_ANSWERS = 4096
/** TLS keeps an encrypted copy of all that it is given, so it is given this much at a time. */
const TLS_SLICE_BYTES = 16 * 1024

const OVERLOADED = problem('overloaded', 'the server is sending as many configs as it can')
const STOPPING = problem('not-ready', 'the server is stopping')

const writeWhole = (response: ServerResponse, bytes: Buffer): unknown => response.end(bytes)

function writeInSlices(response: ServerResponse, bytes: Buffer, start = 0): void {
  const end = start + TLS_SLICE_BYTES
  if (end >= bytes.length) return void response.end(bytes.subarray(start))
  response.write(bytes.subarray(start, end), (error) => {
    if (!error) writeInSlices(response, bytes, end)
  })
}

/**
 * The answers that are under way. Ignition never retries a 200 that is cut short, so a request is either refused
 * before its headers or sent to the end. Nobody queues behind a slow client: each one costs a slice of memory and no more.
 */
export class Outbox {
  size = 0
  draining = false
  readonly #events = new EventEmitter()

  constructor(private readonly capacity = MOST_ANSWERS) {}

  /** Why no further answer may begin, if none may. */
  get refusal(): Problem | undefined {
    return this.draining ? STOPPING : this.size >= this.capacity ? OVERLOADED : undefined
  }

  send(response: ServerResponse, bytes: Buffer): void {
    this.size++
    response.once('close', () => {
      if (--this.size === 0) this.#events.emit('empty')
    })
    // Copying a body empties the processor's cache, so the requests that have come are all handled before any is written.
    setImmediate(response.socket && 'encrypted' in response.socket ? writeInSlices : writeWhole, response, bytes)
  }

  /** Refuses new answers, and waits for those under way. */
  async drain(): Promise<void> {
    this.draining = true
    if (this.size > 0) await once(this.#events, 'empty')
  }
}
