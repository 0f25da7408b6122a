// Moves a paused pool to its target config, a few nodes at a time.
import { KEYS } from '../../schemas/kubernetes.js'
import { UserError } from '../core/errors.js'
import { pause } from '../core/tasks.js'
import { Api, ApiError, hasStatus, retryAfterOf } from '../kubernetes/api.js'
import { annotate, RolloutReader, type RolloutState } from './state.js'
import { closingLines, progressLine } from './wording.js'

export const ROLLOUT_TIMING = { shortestPauseMs: 500 }
/** A large cluster is read less often, so that the API server spends most of its time on others. */
const PAUSE_PER_READ = 4
/** An API server that is starting denies everything until it has read its roles. */
const STARTING_MS = 30_000

const isOutage = (error: ApiError): boolean =>
  error.status === undefined || error.status >= 500 || hasStatus(error, 410, 429)

export class Rollout {
  readonly #reader: RolloutReader
  #lastLine: string | undefined
  #outageAt = -Infinity

  constructor(
    private readonly api: Api,
    private readonly pool: string,
    private readonly deadline: AbortSignal,
    private readonly output: Record<'print' | 'warn', (line: string) => void>,
  ) {
    this.#reader = new RolloutReader(api, pool)
  }

  async run(): Promise<void> {
    while (!this.deadline.aborted) {
      const startedAt = performance.now()
      let retryAfterMs = 0
      try {
        const state = await this.#reader.read()
        this.#showOnce(this.output.print, progressLine(state))
        if (state.plan.finished) return closingLines(this.pool, state).forEach(this.output.print)
        await this.#startUpdates(state)
      } catch (error) {
        if (!this.deadline.aborted) this.#tolerate(error, startedAt)
        retryAfterMs = retryAfterOf(error)
      }
      const restMs = (performance.now() - startedAt) * PAUSE_PER_READ
      await pause(Math.max(ROLLOUT_TIMING.shortestPauseMs, restMs, retryAfterMs), this.deadline)
    }
    throw new UserError('timed out; the nodes that are updating go on, and rollout can be run again')
  }

  async #startUpdates({ plan, target }: RolloutState): Promise<void> {
    for (const node of plan.next) {
      const isWritten = await annotate(this.api, node, { [KEYS.desiredConfig]: target, [KEYS.desiredImage]: null })
      // The node has changed, perhaps by a hold, so the plan is void.
      if (!isWritten) return
      this.output.print(`updating ${node.name}`)
    }
  }

  /** An API server may restart in the hours that a rollout takes. Any other error is thrown again. */
  #tolerate(error: unknown, startedAt: number): void {
    const hasWorked = this.#lastLine !== undefined
    if (!(error instanceof ApiError) || !hasWorked) throw error
    const isStarting = hasStatus(error, 403) && startedAt - this.#outageAt <= STARTING_MS
    if (isOutage(error)) this.#outageAt = performance.now()
    else if (!isStarting) throw error
    this.#showOnce(this.output.warn, `warning: ${error.message}; retrying`)
  }

  #showOnce(show: (line: string) => void, line: string): void {
    if (line !== this.#lastLine) show(line)
    this.#lastLine = line
  }
}
