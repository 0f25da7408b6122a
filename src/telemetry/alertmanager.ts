import { unescape } from 'node:querystring'
import type { Logger } from 'pino'
import { causeOf } from '../core/errors.js'

export const FIRES_FOR_MS = 3_600_000
/** Alertmanager forgets its alerts when it restarts. */
const RESEND_MS = 60_000
const TIMEOUT_MS = 5000
const LONGEST_RETRY_MS = 10_000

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
  readonly #headers: Record<string, string> = { 'content-type': 'application/json' }
  #hasNews = false
  #dueAt = Infinity
  #failures = 0

  constructor(
    base: URL,
    private readonly log: Logger,
  ) {
    this.#url = new URL(`${base.origin}${base.pathname.replace(/(\/api\/v2\/alerts)?\/*$/, '')}/api/v2/alerts`)
    // fetch refuses credentials in a URL.
    if (base.username)
      this.#headers.authorization = `Basic ${Buffer.from(unescape(`${base.username}:${base.password}`)).toString('base64')}`
  }

  spec2Requested(pool: string, byAccept: boolean, time = Date.now()): void {
    const key = `${pool} ${byAccept}`
    const { since = time, last = time } = this.#firing.get(key) ?? {}
    this.#firing.set(key, { pool, byAccept, since: Math.min(since, time), last: Math.max(last, time) })
    this.#hasNews = true
  }

  /** Sends if there is news, or if a repeat or a retry is due. News does not cut a back-off short. */
  async pushIfDue(): Promise<void> {
    if (Date.now() >= this.#dueAt || (this.#hasNews && this.#failures === 0)) await this.push()
  }

  /** Sends every firing alert in one batch. */
  async push(): Promise<void> {
    const now = Date.now()
    for (const [key, { last }] of this.#firing) if (now - last > FIRES_FOR_MS) this.#firing.delete(key)
    if (this.#firing.size === 0) return
    this.#hasNews = false
    this.#dueAt = now + RESEND_MS
    try {
      const body = JSON.stringify([...this.#firing.values()].map(toAlert))
      const response = await fetch(this.#url, {
        method: 'POST',
        headers: this.#headers,
        body,
        redirect: 'error',
        signal: AbortSignal.timeout(TIMEOUT_MS),
      })
      await response.body?.cancel()
      if (!response.ok) throw new Error(`it answered ${response.status}`)
      this.#failures = 0
    } catch (error) {
      if (this.#failures === 0)
        this.log.warn(
          { url: this.#url.href, cause: causeOf((error as Error).cause ?? error) },
          'cannot send alerts to Alertmanager; retrying',
        )
      this.#dueAt = Date.now() + Math.min(250 * 2 ** this.#failures++, LONGEST_RETRY_MS)
    }
  }
}
