import type { Logger } from 'pino'
import { causeOf } from '../core/errors.js'
import type { Outage } from '../core/outage.js'
import { pause } from '../core/pause.js'
import { ApiError, hasStatus, retryAfterOf, type Api, type ApiObject } from './api.js'

export interface Timing {
  /** The server ends each watch after this long. One that outlives it by `graceMs` has stalled. */
  watchSeconds: number
  graceMs: number
  firstRetryMs: number
  longestRetryMs: number
  /** How long something optional must stay denied to be given up, and how often it is then looked for again. */
  absentRetryMs: number
}

export const TIMING: Timing = {
  watchSeconds: 20,
  graceMs: 5000,
  firstRetryMs: 200,
  longestRetryMs: 3000,
  absentRetryMs: 10_000,
}
/** A watch that ends sooner has failed, even if it ended without an error. */
const SHORTEST_WATCH_MS = 500

export interface Resource<T> {
  path: string
  project: (object: ApiObject) => T
  query?: Record<string, string>
  /** Ask for names and labels only. A server that cannot do that sends whole objects. */
  metadataOnly?: boolean
  /** Set if it may be missing or forbidden: what then goes without. */
  optional?: string
}

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR'
  object: ApiObject & { code?: number }
}

/**
 * A copy of one resource, kept by listing and watching. After any fault it lists again, and meanwhile keeps what it
 * had.
 */
export class Mirror<T> {
  /** Undefined before the first full list. */
  items: Map<string, T> | undefined
  /** Why an optional resource is done without. */
  absence: string | undefined
  /** 403 if it is forbidden, and 404 if the cluster does not have it. */
  absenceStatus: number | undefined
  outage: Outage | undefined
  readonly #closing = new AbortController()
  #failures = 0
  #deniedSince: number | undefined
  #lastLogged: string | undefined

  constructor(
    private readonly api: Api,
    private readonly resource: Resource<T>,
    private readonly onChange: () => void,
    private readonly log: Logger,
    private readonly timing = TIMING,
  ) {
    void this.#run()
  }

  get values(): T[] {
    return [...(this.items?.values() ?? [])]
  }

  /** Ends the call or the pause that is under way. `onChange` is not called again. */
  close(): void {
    this.#closing.abort()
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing
    while (!signal.aborted) {
      let phase = 'list'
      try {
        let resourceVersion = await this.#list()
        phase = 'watch'
        while (!signal.aborted) resourceVersion = await this.#watch(resourceVersion)
      } catch (error) {
        if (!signal.aborted) await pause(this.#recover(phase, error), signal)
      }
    }
  }

  /** Records a fault, and returns how long to wait. */
  #recover(phase: string, error: unknown): number {
    const { optional, path } = this.resource
    const cause = `${phase} failed: ${causeOf(error)}`
    const isDenied = phase === 'list' && hasStatus(error, 403, 404)
    this.#deniedSince = isDenied ? (this.#deniedSince ?? performance.now()) : undefined
    if (optional && this.#isAbsent()) {
      const isNew = this.absence === undefined
      if (isNew) this.log.warn({ resource: path, cause }, `doing without: ${optional}`)
      this.items = new Map()
      this.absence = causeOf(error)
      this.absenceStatus = hasStatus(error, 404) ? 404 : 403
      this.outage = undefined
      if (isNew) this.onChange()
      return this.#backOff(this.timing.absentRetryMs)
    }
    // 410 only means that the server has forgotten our place.
    if (!hasStatus(error, 410)) {
      this.outage = { since: this.outage?.since ?? Date.now(), cause }
      if (cause !== this.#lastLogged)
        this.log.warn({ resource: path, cause }, 'the API failed; serving what was last known, and retrying')
      this.#lastLogged = cause
    }
    return Math.max(this.#backOff(this.timing.longestRetryMs), retryAfterOf(error))
  }

  /** A starting API server denies everything until it has read its roles, so what was there is kept for a while. */
  #isAbsent(): boolean {
    if (this.#deniedSince === undefined) return false
    if (!this.items || this.absence !== undefined) return true
    return performance.now() - this.#deniedSince >= this.timing.absentRetryMs
  }

  #backOff(longestMs: number): number {
    return Math.min(this.timing.firstRetryMs * 2 ** this.#failures++, longestMs) * (0.75 + Math.random() / 4)
  }

  #headersFor(metadataKind: string): Record<string, string> {
    if (!this.resource.metadataOnly) return {}
    return { accept: `application/json;as=${metadataKind};g=meta.k8s.io;v=v1,application/json` }
  }

  async #list(): Promise<string> {
    const { path, project, query } = this.resource
    const { items, resourceVersion } = await this.api.list(path, project, {
      query,
      headers: this.#headersFor('PartialObjectMetadataList'),
      signal: this.#closing.signal,
    })
    this.#closing.signal.throwIfAborted()
    this.items = items
    this.absence = this.absenceStatus = this.outage = this.#deniedSince = undefined
    this.onChange()
    return resourceVersion
  }

  async #watch(from: string): Promise<string> {
    const { path, project } = this.resource
    const timeoutMs = this.timing.watchSeconds * 1000 + this.timing.graceMs
    const query = {
      ...this.resource.query,
      watch: 'true',
      resourceVersion: from,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(this.timing.watchSeconds),
    }
    const headers = this.#headersFor('PartialObjectMetadata')
    const { signal } = this.#closing
    const start = performance.now()
    let resourceVersion = from
    try {
      for await (const line of this.api.lines(path, { query, timeoutMs, headers, signal })) {
        signal.throwIfAborted()
        const { type, object } = JSON.parse(line) as WatchEvent
        if (type === 'ERROR')
          throw new ApiError(`the API server ended the watch with ${Number(object.code)}`, object.code)
        resourceVersion = object.metadata.resourceVersion
        if (type === 'BOOKMARK') continue
        if (type === 'DELETED') this.items?.delete(object.metadata.name)
        else this.items?.set(object.metadata.name, project(object))
        this.onChange()
      }
    } catch (error) {
      if (error instanceof ApiError) throw error
      // A JSON error would quote the object.
      throw new ApiError(performance.now() - start >= timeoutMs - 100 ? 'it stalled' : 'it was cut short')
    }
    if (performance.now() - start < SHORTEST_WATCH_MS) throw new ApiError('it closed at once')
    if (this.#lastLogged) this.log.info({ resource: path }, 'the API works again')
    this.#failures = 0
    this.#lastLogged = undefined
    return resourceVersion
  }
}
