import { unescape } from 'node:querystring'
import pRetry from 'p-retry'
import type { Logger } from 'pino'
import { causeOf, valueOrThrow } from '../core/errors.js'
import { readLastToken } from '../files/credentials.js'
import type { Negotiation } from '../render/negotiate.js'
import { FIRES_FOR_MS } from '../usage/recorder.js'

/** Alertmanager forgets its alerts when it restarts. */
const RESEND_MS = 60_000
const TIMEOUT_MS = 5000
const BACKOFF = { retries: Infinity, minTimeout: 250, maxTimeout: 10_000 }
const ALERTS_PATH = '/api/v2/alerts'
/** The URL may be given with that path or without it. */
const OPTIONAL_ENDING = /(\/api\/v2\/alerts)?\/*$/

interface Firing {
  pool: string
  byAccept: boolean
  since: number
  last: number
}

// The same names, labels and hour as the rules in deploy/alerts.yaml.
function toAlert({ pool, byAccept, since, last }: Firing): object {
  return {
    labels: byAccept
      ? { alertname: 'MCSIgnitionSpec2Requested', severity: 'warning', pool }
      : { alertname: 'MCSIgnitionSpec2Fallback', severity: 'info', pool },
    annotations: {
      summary: byAccept
        ? `A node asked for pool ${pool} in Ignition spec 2.`
        : `A client asked for pool ${pool} in Ignition spec 2 without naming it in Accept.`,
      description: "The server's log and its /status page name the client.",
    },
    startsAt: new Date(since).toISOString(),
    endsAt: new Date(last + FIRES_FOR_MS).toISOString(),
  }
}

/** Sends the spec 2 alerts straight to Alertmanager. A request only marks them as due. */
export class AlertPusher {
  readonly #firing = new Map<string, Firing>()
  readonly #url: URL
  readonly #closing = new AbortController()
  #dueAt = Infinity

  constructor(
    private readonly base: URL,
    private readonly log: Logger,
    private readonly tokenFile?: string,
  ) {
    this.#url = new URL(`${base.origin}${base.pathname.replace(OPTIONAL_ENDING, '')}${ALERTS_PATH}`)
  }

  spec2Requested(pool: string, negotiation: Negotiation, time = Date.now()): void {
    const byAccept = negotiation === 'accept'
    const key = `${pool} ${byAccept}`
    const { since = time, last = time } = this.#firing.get(key) ?? {}
    this.#firing.set(key, { pool, byAccept, since: Math.min(since, time), last: Math.max(last, time) })
    this.#dueAt = 0
  }

  /** Sends if there is news or a repeat is due, and retries until that succeeds. */
  async pushIfDue(): Promise<void> {
    if (performance.now() < this.#dueAt) return
    await pRetry(() => this.#push(), {
      ...BACKOFF,
      signal: this.#closing.signal,
      onFailedAttempt: ({ error, attemptNumber }) => {
        if (attemptNumber === 1) this.#warn(error, 'cannot send alerts to Alertmanager; retrying')
      },
    }).catch(() => undefined)
  }

  /** Stops retrying, and sends once more. */
  async close(): Promise<void> {
    this.#closing.abort()
    await this.#push().catch((error: Error) => this.#warn(error, 'cannot send the last alerts to Alertmanager'))
  }

  #warn(error: Error, message: string): void {
    this.log.warn({ url: this.#url.href, cause: causeOf(error.cause ?? error) }, message)
  }

  /** Sends every firing alert in one batch. */
  async #push(): Promise<void> {
    const now = Date.now()
    for (const [key, firing] of this.#firing) {
      // A time from a clock that was ahead would keep the alert firing until that time has come.
      firing.since = Math.min(firing.since, now)
      firing.last = Math.min(firing.last, now)
      if (now - firing.last > FIRES_FOR_MS) this.#firing.delete(key)
    }
    this.#dueAt = performance.now() + RESEND_MS
    if (this.#firing.size > 0) await this.#post([...this.#firing.values()].map(toAlert))
  }

  async #post(alerts: object[]): Promise<void> {
    const authorization = await this.#authorization()
    const response = await fetch(this.#url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(authorization && { authorization }) },
      body: JSON.stringify(alerts),
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    await response.body?.cancel()
    if (!response.ok) throw new Error(`it answered ${response.status}`)
  }

  async #authorization(): Promise<string | undefined> {
    // A service account's token rotates, so the file is read for each push.
    if (this.tokenFile !== undefined) return `Bearer ${valueOrThrow(await readLastToken(this.tokenFile))}`
    // fetch refuses credentials in a URL.
    const { username, password } = this.base
    if (!username) return undefined
    return `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`
  }
}
