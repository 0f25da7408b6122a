import { EventEmitter, once } from 'node:events'
import type { ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { MIB } from '../../src/core/limits.js'
import { problem, type Problem } from '../../src/core/problem.js'
import type { Delivery } from '../../src/telemetry/requests.js'

const MOST_ANSWERS = 4096
const MOST_COPIED_BYTES = 128 * MIB
/** TLS keeps an encrypted copy of all that it is given, so it is given this much at a time. */
const TLS_SLICE_BYTES = 16 * 1024
/** A plain socket copies nothing. Slices only serve to tell how far a cut answer got. */
const PLAIN_SLICE_BYTES = 512 * 1024

const OVERLOADED = problem('overloaded', 'the server is sending as many configs as it can')
const STOPPING = problem('not-ready', 'the server is stopping')

/** What is written in one go. A host's answer has several chunks, so a slice may have pieces of more than one. */
type Slice = readonly Buffer[]

const lengthOf = (pieces: readonly Buffer[]): number => pieces.reduce((sum, { length }) => sum + length, 0)

function slicesOf(chunks: readonly Buffer[], sliceBytes: number): Slice[] {
  if (lengthOf(chunks) <= sliceBytes) return [chunks]
  const slices: Buffer[][] = []
  let room = 0
  for (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      if (room === 0) {
        slices.push([])
        room = sliceBytes
      }
      const piece = chunk.subarray(start, start + room)
      slices.at(-1)?.push(piece)
      start += piece.length
      room -= piece.length
    }
  }
  return slices
}

/** Writes each slice when the kernel has taken the one before it, and keeps `delivery` up to date. */
function writeSlices(
  response: ServerResponse,
  socket: Socket,
  slices: readonly Slice[],
  delivery: Delivery,
  index = 0,
): void {
  const slice = slices[index] ?? []
  const isLast = index >= slices.length - 1
  const onWritten = (error?: Error | null): void => {
    // Node also calls back, without an error, for bytes that were dropped with their connection.
    if (error || socket.destroyed || socket.errored) return
    delivery.bytes += lengthOf(slice)
    if (isLast) delivery.complete = true
    else writeSlices(response, socket, slices, delivery, index + 1)
  }
  // Node joins the writes of one tick into one system call.
  for (const piece of slice.slice(0, -1)) response.write(piece)
  const lastPiece = slice.at(-1) ?? Buffer.alloc(0)
  if (isLast) response.end(lastPiece, onWritten)
  else response.write(lastPiece, onWritten)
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
  readonly #dueWrites: (() => void)[] = []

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
    const { socket } = response.req
    const slices = slicesOf(chunks, 'encrypted' in socket ? TLS_SLICE_BYTES : PLAIN_SLICE_BYTES)
    const delivery = { bytes: 0, complete: false }
    this.size++
    response.once('close', () => {
      onEnd(delivery)
      this.size--
      if (this.size === 0) this.#events.emit('empty')
    })
    this.#writeSoon(() => writeSlices(response, socket, slices, delivery))
  }

  /** Refuses new answers, and waits for those under way. */
  async drain(): Promise<void> {
    this.draining = true
    if (this.size > 0) await once(this.#events, 'empty')
  }

  /** Copying a body empties the processor's cache, so bodies are written together, apart from all other work. */
  #writeSoon(write: () => void): void {
    this.#dueWrites.push(write)
    if (this.#dueWrites.length > 1) return
    setImmediate(() => {
      for (const dueWrite of this.#dueWrites.splice(0)) dueWrite()
    })
  }
}
