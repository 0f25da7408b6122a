import http, { type ClientRequest, type IncomingMessage } from 'node:http'
import https, { type RequestOptions } from 'node:https'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import type { KubeConfig } from '@kubernetes/client-node'
import pRetry from 'p-retry'
import { causeOf, UserError } from '../core/errors.js'
import { pause } from '../core/tasks.js'
import { loadCredentials } from './credentials.js'

const REQUEST_TIMEOUT_MS = 15_000
const LONGEST_RETRY_AFTER_MS = 60_000
const PAGE_SIZE = 500
const RETRIES_WHEN_BUSY = 10
const USUAL_RETRY_AFTER_MS = 1000
const TRAILING_SLASH = /\/$/
const CLOSED = 'the connection was closed'

export interface ApiObject {
  metadata: { name: string; resourceVersion: string }
  [field: string]: unknown
}

interface Page {
  items: ApiObject[] | null
  metadata: { resourceVersion: string; continue?: string }
}

export interface CallOptions {
  query?: Record<string, string>
  headers?: Record<string, string>
  body?: unknown
  /** The limit for the whole call, the answer's body included. */
  timeoutMs?: number
  signal?: AbortSignal
}

/** A failed call. It never holds the answer's text, which may quote an object. */
export class ApiError extends UserError {
  constructor(
    message: string,
    readonly status?: number,
    readonly retryAfterMs = 0,
  ) {
    super(message)
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ApiError && statuses.includes(error.status ?? 0)

export const retryAfterOf = (error: unknown): number =>
  error instanceof ApiError ? Math.min(error.retryAfterMs, LONGEST_RETRY_AFTER_MS) : 0

/** The Kubernetes API, as JSON over the credentials and agent of the official client. */
export class Api {
  /** The API server's clock at its last answer, less our monotonic one. */
  #serverClockOffset = Number.NaN
  readonly #underWay = new Set<ClientRequest>()
  readonly #closing = new AbortController()

  private constructor(
    private credentials: KubeConfig,
    private readonly readCredentials: () => Promise<KubeConfig>,
  ) {}

  static async connect(kubeconfig: string | undefined, context?: string): Promise<Api> {
    const readCredentials = (): Promise<KubeConfig> => loadCredentials(kubeconfig, context)
    return new Api(await readCredentials(), readCredentials)
  }

  /** How far this host's clock is ahead of the API server's, even if it has stepped since the last answer. */
  get clockLeadMs(): number {
    return Date.now() - performance.now() - this.#serverClockOffset || 0
  }

  /** Fails the calls that are under way, and every later one. */
  close(): void {
    this.#closing.abort()
    for (const request of this.#underWay) request.destroy(new Error(CLOSED))
  }

  async call<T = ApiObject>(method: string, path: string, options: CallOptions = {}): Promise<T> {
    const response = await this.#open(method, path, options)
    return (await json(response).catch(() => {
      throw new ApiError(`${method} ${path}: the answer was cut short or is not JSON`)
    })) as T
  }

  /** An object, or undefined if there is none. */
  async find(path: string, options: CallOptions = {}): Promise<ApiObject | undefined> {
    return this.call('GET', path, options).catch((error: unknown) => {
      if (hasStatus(error, 404)) return undefined
      throw error
    })
  }

  /** Lists in pages, keeping only what `project` makes of each object. */
  async list<T>(
    path: string,
    project: (object: ApiObject) => T,
    options: CallOptions = {},
  ): Promise<{ items: Map<string, T>; resourceVersion: string }> {
    const items = new Map<string, T>()
    let page: Page | undefined
    do {
      const query = {
        ...options.query,
        limit: String(PAGE_SIZE),
        ...(page?.metadata.continue && { continue: page.metadata.continue }),
      }
      page = await this.call<Page>('GET', path, { ...options, query })
      for (const object of page.items ?? []) items.set(object.metadata.name, project(object))
    } while (page.metadata.continue)
    return { items, resourceVersion: page.metadata.resourceVersion }
  }

  /** Resolves when a watch is open, with its lines. It is ended by the signal of its options. */
  async watch(path: string, options: CallOptions): Promise<AsyncIterable<string>> {
    const response = await this.#open('GET', path, options)
    // A reader that has left has no use for the error of the end.
    return createInterface({ input: response })
      .on('error', () => undefined)
      [Symbol.asyncIterator]()
  }

  /** The text of an answer that is not JSON, in pieces as it arrives. */
  async *text(path: string, options: CallOptions): AsyncGenerator<string> {
    const response = await this.#open('GET', path, { ...options, headers: { accept: '*/*' } })
    try {
      yield* response.setEncoding('utf8')
    } catch {
      throw new ApiError(`GET ${path}: the answer was cut short`)
    }
  }

  /** An API server that answers 429 has done nothing, so any call can be made again. */
  #open(method: string, path: string, options: CallOptions): Promise<IncomingMessage> {
    const signal = options.signal ?? this.#closing.signal
    return pRetry(() => this.#openOnce(method, path, options), {
      retries: RETRIES_WHEN_BUSY,
      minTimeout: 0,
      async shouldRetry({ error }) {
        if (!hasStatus(error, 429)) return false
        await pause(retryAfterOf(error) || USUAL_RETRY_AFTER_MS, signal)
        return true
      },
    })
  }

  async #openOnce(method: string, path: string, options: CallOptions): Promise<IncomingMessage> {
    const response = await this.#send(method, path, options).catch((error: unknown) => {
      throw new ApiError(`${method} ${path}: cannot reach the API server: ${causeOf(error)}`)
    })
    const status = response.statusCode ?? 0
    this.#serverClockOffset = Date.parse(response.headers.date ?? '') - performance.now()
    if (status >= 200 && status < 300) return response
    response.destroy()
    // Our own token may have been rotated on disk.
    if (status === 401) this.credentials = await this.readCredentials().catch(() => this.credentials)
    throw new ApiError(
      `${method} ${path}: the API server answered ${status} ${http.STATUS_CODES[status]}`,
      status,
      Number(response.headers['retry-after']) * 1000 || 0,
    )
  }

  async #send(method: string, path: string, call: CallOptions): Promise<IncomingMessage> {
    const { query, headers, body, signal, timeoutMs = REQUEST_TIMEOUT_MS } = call
    const url = new URL(`${this.credentials.getCurrentCluster()?.server.replace(TRAILING_SLASH, '')}${path}`)
    url.search = new URLSearchParams(query).toString()
    const options: RequestOptions = {
      method,
      headers: {
        'accept': 'application/json',
        'user-agent': 'machine-config-server',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      signal,
    }
    await this.credentials.applyToHTTPSOptions(options)
    if (this.#closing.signal.aborted) throw new Error(CLOSED)
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'http:' ? http : https).request(url, options, resolve)
      const timer = setTimeout(() => request.destroy(new Error('no answer in time')), timeoutMs).unref()
      this.#underWay.add(request)
      request.on('error', reject)
      request.on('close', () => {
        clearTimeout(timer)
        this.#underWay.delete(request)
      })
      request.end(body === undefined ? undefined : JSON.stringify(body))
    })
  }
}
