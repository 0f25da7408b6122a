import { EventEmitter, once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { problem, type Problem } from '../../src/core/finding.js'
import { MIB } from '../../src/core/limits.js'
import type { Delivery } from '../../src/usage/recorder.js'

const MOST_ANSWERS = 4096
const MOST_COPIED_BYTES = 128 * MIB
/** TLS keeps an encrypted copy of all that it is given, so it is given this much at a time. */
const TLS_SLICE_BYTES = 16 * 1024
/** A plain socket copies nothing. Slices only serve to tell how far a cut answer got. */
const PLAIN_SLICE_BYTES = 512 * 1024

const OVERLOADED = problem('overloaded', 'the server is sending as many configs as it can')
const STOPPING = problem('not-ready', 'the server is stopping')

const lengthOf = (chunks: readonly Buffer[]): number => chunks.reduce((sum, { length }) => sum + length, 0)

/** A host's answer has many chunks, so a slice may have pieces of several. */
function* slicesOf(chunks: readonly Buffer[], sliceBytes: number): Generator<Buffer[], undefined> {
  let pieces: Buffer[] = []
  for (const chunk of chunks) {
    for (let rest = chunk; rest.length > 0;) {
      const room = sliceBytes - lengthOf(pieces)
      pieces.push(rest.subarray(0, room))
      rest = rest.subarray(room)
      if (lengthOf(pieces) < sliceBytes) continue
      yield pieces
      pieces = []
    }
  }
  yield pieces
}

/** Writes each slice when the kernel has taken the one before it. The result is kept up to date. */
function writeInSlices(response: ServerResponse, chunks: readonly Buffer[]): Delivery {
  const { socket } = response.req
  const slices = slicesOf(chunks, 'encrypted' in socket ? TLS_SLICE_BYTES : PLAIN_SLICE_BYTES)
  const length = lengthOf(chunks)
  const delivery = { bytes: 0, complete: false }

  function writeNext(): void {
    const pieces = slices.next().value ?? []
    const isLast = delivery.bytes + lengthOf(pieces) === length
    const onWritten = (error?: Error | null): void => {
      // Node also calls back, without an error, for bytes that were dropped with their connection.
      if (error || socket.destroyed || socket.errored) return
      delivery.bytes += lengthOf(pieces)
      if (isLast) delivery.complete = true
      else writeNext()
    }
    // Node joins the writes of one tick into one system call.
    for (const piece of pieces.slice(0, -1)) response.write(piece)
    const lastPiece = pieces.at(-1) ?? Buffer.alloc(0)
    if (isLast) response.end(lastPiece, onWritten)
    else response.write(lastPiece, onWritten)
  }

  // Bodies that are copied back to back spare the processor's cache. Without this, the request rate misses its goal.
  setImmediate(writeNext)
  return delivery
}

/**
 * The answers that are under way. Ignition never retries a 200 that is cut short, so a request is either refused
 * before its headers or sent to the end. Nobody queues behind a slow client: each one costs a slice of memory.
 */
export class Outbox {
  size = 0
  draining = false
  /** The bodies that were made for their requests, such as a decoded file, by the responses that hold them. */
  readonly #copies = new Map<ServerResponse, readonly Buffer[]>()
  readonly #events = new EventEmitter()

  constructor(private readonly capacity = MOST_ANSWERS) {}

  /** Why no further answer may begin, if none may. */
  get refusal(): Problem | undefined {
    if (this.draining) return STOPPING
    return this.size >= this.capacity ? OVERLOADED : undefined
  }

  /** The same for an answer that may need a copy of its own. Nodes never ask for one. */
  get refusalOfCopy(): Problem | undefined {
    const copies = new Set([...this.#copies.values()].flat())
    return this.refusal ?? (lengthOf([...copies]) >= MOST_COPIED_BYTES ? OVERLOADED : undefined)
  }

  countCopy(response: ServerResponse, chunks: readonly Buffer[]): void {
    this.#copies.set(response, chunks)
    response.once('close', () => this.#copies.delete(response))
  }

  /** Sends a body whose head has been set, and calls back when it has been sent or cut short. */
  send(response: ServerResponse, chunks: readonly Buffer[], onEnd: (delivery: Delivery) => void): void {
    const delivery = writeInSlices(response, chunks)
    this.size++
    response.once('close', () => {
      onEnd(delivery)
      this.size--
      if (this.size === 0) this.#events.emit('empty')
    })
  }

  /** Refuses new answers, and waits for those under way. */
  async drain(): Promise<void> {
    this.draining = true
    if (this.size > 0) await once(this.#events, 'empty')
  }
}
