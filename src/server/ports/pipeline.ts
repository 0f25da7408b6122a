import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'

/**
 * Lets the requests of a connection take turns. A pipelined request is begun only when the one before it has been
 * answered, so one whose connection ends first is never begun and never left open.
 */
export class Pipeline {
  readonly #waiting = new Set<IncomingMessage>()
  readonly #latestResponses = new WeakMap<Socket, ServerResponse>()

  constructor(
    private readonly mostWaiting: number,
    private readonly onOverflow: (socket: Socket) => void,
  ) {}

  inTurn(handle: RequestListener): RequestListener {
    return (request, response) => {
      this.#latestResponses.set(request.socket, response)
      // Node gives a response the socket when its turn comes.
      if (response.socket) handle(request, response)
      else this.#wait(request, response, handle)
    }
  }

  isAnswering(socket: Socket): boolean {
    return this.#latestResponses.get(socket)?.writableFinished === false
  }

  #wait(request: IncomingMessage, response: ServerResponse, handle: RequestListener): void {
    const { socket } = request
    if (socket.destroyed) return
    // Node keeps every request that it has read, so only closing the connection frees them.
    if (this.#waiting.size >= this.mostWaiting) {
      this.onOverflow(socket)
      return void socket.destroy()
    }
    const begin = (): void => {
      this.#waiting.delete(request)
      if (!socket.destroyed) handle(request, response)
    }
    this.#waiting.add(request)
    request.once('close', () => this.#waiting.delete(request))
    response.once('socket', () => process.nextTick(begin))
  }
}
