import { isDeepStrictEqual } from 'node:util'
import type { Logger } from 'pino'
import { causeOf, type Outage } from '../core/errors.js'
import { pause } from '../core/tasks.js'
import { type Api, ApiError, type ApiObject, hasStatus, retryAfterOf } from './api.js'

export const MIRROR_TIMING = {
  /** The API server ends each watch after one to two times this long, so that they do not all end together. */
  watchSeconds: 300,
  /** The API server sends a bookmark every minute. A watch that is silent for this long is opened again. */
  silenceMs: 90_000,
  pollMs: 5000,
  firstRetryMs: 200,
  longestRetryMs: 3000,
  /** A starting API server denies everything until it has read its roles, so what was there is kept this long. */
  deniedMs: 10_000,
  /** How rarely something that is forbidden or missing is looked for again. */
  absentRetryMs: 180_000,
}

/** A watch that ends sooner has failed, even if it ended without an error. */
const SHORTEST_WATCH_MS = 500

/** The API server has forgotten our version, has never had it, or may no longer show the resource. */
const STATUSES_THAT_NEED_A_LIST = [403, 404, 410, 504]

/** A resource as the API has it. */
export interface Collection<T> {
  path: string
  project: (object: ApiObject) => T
  query?: Record<string, string>
  /** Ask for names and labels only. A server that cannot do that sends whole objects. */
  metadataOnly?: boolean
  /** Set if it may be missing or forbidden: what then goes without. */
  optional?: string
  isPolled?: boolean
}

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR'
  object: ApiObject & { code?: number }
}

export function acceptFor({ metadataOnly }: Collection<unknown>, kind: string): Record<string, string> {
  return metadataOnly ? { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json` } : {}
}

/** A copy of one resource, kept by listing it once and watching it. Through any fault it keeps what it had. */
export class Mirror<T> {
  /** Undefined before the first full list. */
  items: Map<string, T> | undefined
  /** The 403 or 404 for which an optional resource is done without. */
  denial: ApiError | undefined
  outage: Outage | undefined
  /** Resolves when the first attempt to list has ended. */
  readonly opened: Promise<void>
  readonly #closing = new AbortController()
  /** Where the next watch resumes. Undefined when a list is needed. */
  #version: string | undefined
  #failures = 0
  #deniedSince: number | undefined
  #lastLogged: string | undefined

  constructor(
    private readonly api: Api,
    private readonly collection: Collection<T>,
    private readonly onChange: () => void,
    private readonly log: Logger,
  ) {
    const first = this.#step()
    this.opened = first.then(() => undefined)
    void this.#run(first)
  }

  get values(): T[] {
    return [...(this.items?.values() ?? [])]
  }

  /** Ends the call or the pause that is under way. `onChange` is not called again. */
  close(): void {
    this.#closing.abort()
  }

  async #run(first: Promise<number>): Promise<void> {
    const { signal } = this.#closing
    await pause(await first, signal)
    while (!signal.aborted) await pause(await this.#step(), signal)
  }

  /** Lists or watches once, and returns how long to wait. */
  async #step(): Promise<number> {
    const from = this.#version
    try {
      await (from === undefined ? this.#list() : this.#watch(from))
      return this.collection.isPolled ? MIRROR_TIMING.pollMs : 0
    } catch (error) {
      return this.#closing.signal.aborted ? 0 : this.#recover(from === undefined ? 'list' : 'watch', error)
    }
  }

  #recover(phase: 'list' | 'watch', error: unknown): number {
    const { optional, path } = this.collection
    const cause = `${phase} failed: ${causeOf(error)}`
    if (hasStatus(error, ...STATUSES_THAT_NEED_A_LIST)) this.#version = undefined
    const isDenied = phase === 'list' && hasStatus(error, 403, 404)
    this.#deniedSince = isDenied ? (this.#deniedSince ?? performance.now()) : undefined
    if (optional && error instanceof ApiError && this.#staysDenied()) {
      const isNew = this.denial?.status !== error.status
      this.items = new Map()
      this.denial = error
      this.outage = undefined
      // Many clusters lack a kind by design, and nobody needs to act on that.
      if (isNew)
        this.log[error.status === 404 ? 'info' : 'warn']({ resource: path, cause }, `doing without: ${optional}`)
      if (isNew) this.onChange()
      return this.#backOff(MIRROR_TIMING.absentRetryMs)
    }
    if (!hasStatus(error, 410)) this.#noteOutage(cause)
    return Math.max(this.#backOff(MIRROR_TIMING.longestRetryMs), retryAfterOf(error))
  }

  #noteOutage(cause: string): void {
    const isNew = cause !== this.outage?.cause
    this.outage = { since: this.outage?.since ?? Date.now(), cause }
    if (cause !== this.#lastLogged) {
      this.log.warn(
        { resource: this.collection.path, cause },
        'the API failed; serving what was last known, and retrying',
      )
    }
    this.#lastLogged = cause
    if (isNew) this.onChange()
  }

  #staysDenied(): boolean {
    if (this.#deniedSince === undefined) return false
    if (!this.items || this.denial) return true
    return performance.now() - this.#deniedSince >= MIRROR_TIMING.deniedMs
  }

  #backOff(longestMs: number): number {
    return Math.min(MIRROR_TIMING.firstRetryMs * 2 ** this.#failures++, longestMs) * (0.75 + Math.random() / 4)
  }

  async #list(): Promise<void> {
    const { path, project, query, isPolled } = this.collection
    const { signal } = this.#closing
    const headers = acceptFor(this.collection, 'PartialObjectMetadataList')
    const { items, resourceVersion } = await this.api.list(path, project, { query, headers, signal })
    signal.throwIfAborted()
    const isSame = isPolled && !this.outage && !this.denial && isDeepStrictEqual(items, this.items)
    this.items = items
    this.#version = isPolled ? undefined : resourceVersion
    this.denial = this.outage = this.#deniedSince = undefined
    if (!isSame) this.onChange()
  }

  async #watch(from: string): Promise<void> {
    const { path, query } = this.collection
    const timeoutSeconds = Math.round(MIRROR_TIMING.watchSeconds * (1 + Math.random()))
    const ending = new AbortController()
    const end = (): void => ending.abort()
    const silence = setTimeout(end, MIRROR_TIMING.silenceMs)
    this.#closing.signal.addEventListener('abort', end)
    try {
      const lines = await this.api.watch(path, {
        query: {
          ...query,
          watch: 'true',
          resourceVersion: from,
          allowWatchBookmarks: 'true',
          timeoutSeconds: String(timeoutSeconds),
        },
        headers: acceptFor(this.collection, 'PartialObjectMetadata'),
        timeoutMs: timeoutSeconds * 1000 + MIRROR_TIMING.silenceMs,
        signal: ending.signal,
      })
      await this.#readEvents(lines, silence, ending.signal)
    } finally {
      clearTimeout(silence)
      this.#closing.signal.removeEventListener('abort', end)
      end()
    }
  }

  async #readEvents(lines: AsyncIterable<string>, silence: NodeJS.Timeout, ending: AbortSignal): Promise<void> {
    let hasLasted = false
    const lasting = setTimeout(() => {
      hasLasted = true
      this.#noteRecovery()
    }, SHORTEST_WATCH_MS)
    try {
      for await (const line of lines) {
        ending.throwIfAborted()
        silence.refresh()
        if (line) this.#apply(JSON.parse(line) as WatchEvent)
      }
    } catch (error) {
      if (error instanceof ApiError) throw error
      // A JSON error would quote the object.
      if (!ending.aborted) throw new ApiError('it was cut short')
    } finally {
      clearTimeout(lasting)
    }
    if (!hasLasted && !ending.aborted) throw new ApiError('it closed at once')
  }

  #apply({ type, object }: WatchEvent): void {
    if (type === 'ERROR') throw new ApiError(`the API server ended the watch with ${Number(object.code)}`, object.code)
    if (type === 'DELETED') this.items?.delete(object.metadata.name)
    else if (type !== 'BOOKMARK') this.items?.set(object.metadata.name, this.collection.project(object))
    this.#version = object.metadata.resourceVersion
    if (type !== 'BOOKMARK') this.onChange()
  }

  #noteRecovery(): void {
    if (this.#lastLogged) this.log.info({ resource: this.collection.path }, 'the API works again')
    this.#failures = 0
    this.#lastLogged = undefined
    if (!this.outage) return
    this.outage = undefined
    this.onChange()
  }
}
