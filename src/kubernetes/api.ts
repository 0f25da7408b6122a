import http, { type IncomingMessage } from 'node:http'
import https, { type RequestOptions } from 'node:https'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import type { KubeConfig } from '@kubernetes/client-node'
import { API_VERSION } from '../../schemas/kubernetes.js'
import { causeOf, codeOf, UserError } from '../core/errors.js'
import { loadCredentials } from './credentials.js'

const REQUEST_TIMEOUT_MS = 15_000
const LONGEST_RETRY_AFTER_MS = 60_000
const PAGE_SIZE = 50

export const machineConfigApi = (resource: string): string => `/apis/${API_VERSION}/${resource}`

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
  timeoutMs?: number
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
  private constructor(
    private credentials: KubeConfig,
    private readonly kubeconfig: string | undefined,
  ) {}

  static async connect(kubeconfig: string | undefined): Promise<Api> {
    return new Api(await loadCredentials(kubeconfig), kubeconfig)
  }

  async call<T = ApiObject>(method: string, path: string, options: CallOptions = {}): Promise<T> {
    const response = await this.#open(method, path, options)
    return (await json(response).catch(() => {
      throw new ApiError(`${method} ${path}: the answer was cut short or is not JSON`)
    })) as T
  }

  /** An object, or undefined if there is none. */
  async find(path: string): Promise<ApiObject | undefined> {
    return this.call('GET', path).catch((error: unknown) => {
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

  /** The lines of a watch, until it ends. */
  async *lines(path: string, options: CallOptions): AsyncGenerator<string> {
    const response = await this.#open('GET', path, options)
    try {
      for await (const line of createInterface({ input: response })) if (line) yield line
    } finally {
      response.destroy()
    }
  }

  async #open(method: string, path: string, options: CallOptions): Promise<IncomingMessage> {
    const response = await this.#send(method, path, options).catch((error: unknown) => {
      throw new ApiError(
        `${method} ${path}: cannot reach the API server: ${codeOf(error) === 'ABORT_ERR' ? 'no answer in time' : causeOf(error)}`,
      )
    })
    const status = response.statusCode ?? 0
    if (status >= 200 && status < 300) return response
    response.destroy()
    // Our own token may have been rotated on disk.
    if (status === 401) this.credentials = await loadCredentials(this.kubeconfig).catch(() => this.credentials)
    throw new ApiError(
      `${method} ${path}: the API server answered ${status} ${http.STATUS_CODES[status]}`,
      status,
      Number(response.headers['retry-after']) * 1000 || 0,
    )
  }

  async #send(
    method: string,
    path: string,
    { query, headers, body, timeoutMs = REQUEST_TIMEOUT_MS }: CallOptions,
  ): Promise<IncomingMessage> {
    const url = new URL(`${this.credentials.getCurrentCluster()?.server.replace(/\/$/, '')}${path}`)
    url.search = new URLSearchParams(query).toString()
    const options: RequestOptions = {
      method,
      headers: {
        'accept': 'application/json',
        'user-agent': 'machine-config-server',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      signal: AbortSignal.timeout(timeoutMs),
    }
    await this.credentials.applyToHTTPSOptions(options)
    return new Promise((resolve, reject) => {
      ;(url.protocol === 'http:' ? http : https)
        .request(url, options, resolve)
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body))
    })
  }
}
