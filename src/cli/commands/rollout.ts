import { Command } from 'commander'
import { KEYS } from '../../../schemas/kubernetes.js'
import { parseDuration } from '../../core/duration.js'
import { UserError } from '../../core/errors.js'
import { pause } from '../../core/tasks.js'
import { type Api, ApiError, hasStatus, retryAfterOf } from '../../kubernetes/api.js'
import { annotate } from '../../rollout/api.js'
import { RolloutReader, type RolloutState } from '../../rollout/state.js'
import { type ClusterFlags, clusterOptions, connectToCluster } from '../cluster-flags.js'
import { invalid, withOptions } from '../flags.js'
import { print, warn } from '../output.js'
import { closingLines, dryRunLines, progressLine } from '../rollout-text.js'

interface Flags extends ClusterFlags {
  dryRun?: boolean
  timeout?: number
}

const SHORTEST_PAUSE_MS = 500
/** A large cluster is read less often, so that the API server spends most of its time on others. */
const PAUSE_PER_READ = 4
/** An API server that is starting denies everything until it has read its roles. */
const STARTING_MS = 30_000
/** A timer cannot count further than about 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

const isOutage = (error: ApiError): boolean =>
  error.status === undefined || error.status >= 500 || hasStatus(error, 410, 429)

class Rollout {
  readonly #reader: RolloutReader
  #lastLine: string | undefined
  #outageAt = -Infinity

  constructor(
    private readonly api: Api,
    private readonly pool: string,
    private readonly deadline: AbortSignal,
  ) {
    this.#reader = new RolloutReader(api, pool)
  }

  async run(): Promise<void> {
    while (!this.deadline.aborted) {
      const startedAt = performance.now()
      try {
        const state = await this.#reader.read()
        this.#showOnce(print, progressLine(state))
        if (state.plan.finished) return closingLines(this.pool, state).forEach(print)
        await this.#startUpdates(state)
      } catch (error) {
        if (!this.deadline.aborted) await this.#waitOut(error, startedAt)
      }
      await pause(Math.max(SHORTEST_PAUSE_MS, (performance.now() - startedAt) * PAUSE_PER_READ), this.deadline)
    }
    throw new UserError('timed out; the nodes that are updating go on, and rollout can be run again')
  }

  async #startUpdates({ plan, target }: RolloutState): Promise<void> {
    for (const node of plan.next) {
      const isWritten = await annotate(this.api, node, { [KEYS.desiredConfig]: target, [KEYS.desiredImage]: null })
      // The node has changed, perhaps by a hold, so the plan is void.
      if (!isWritten) return
      print(`updating ${node.name}`)
    }
  }

  /** An API server may restart in the hours that a rollout takes. Any other error is thrown again. */
  async #waitOut(error: unknown, startedAt: number): Promise<void> {
    const hasWorked = this.#lastLine !== undefined
    if (!(error instanceof ApiError) || !hasWorked) throw error
    const isStarting = hasStatus(error, 403) && startedAt - this.#outageAt <= STARTING_MS
    if (isOutage(error)) this.#outageAt = performance.now()
    else if (!isStarting) throw error
    this.#showOnce(warn, `warning: ${error.message}; retrying`)
    await pause(retryAfterOf(error), this.deadline)
  }

  #showOnce(show: (line: string) => void, line: string): void {
    if (line !== this.#lastLine) show(line)
    this.#lastLine = line
  }
}

async function rollout(pool: string, flags: Flags): Promise<void> {
  const api = await connectToCluster(flags)
  if (flags.dryRun) return dryRunLines(await new RolloutReader(api, pool).read()).forEach(print)
  const deadline = flags.timeout
    ? AbortSignal.timeout(Math.min(flags.timeout, LONGEST_TIMER_MS))
    : new AbortController().signal
  deadline.addEventListener('abort', () => api.close())
  await new Rollout(api, pool, deadline).run()
}

const asDuration = (text: string): number =>
  parseDuration(text) || invalid('Give a whole number and a unit, such as 90s or 2h.')

export function rolloutCommand(): Command {
  const command = new Command('rollout')
    .description('move a paused pool to its target config, leaving held nodes alone')
    .argument('<pool>')
    .option('--dry-run', 'print the order and write nothing')
    .option('--timeout <duration>', 'give up after this long, such as 90s or 2h', asDuration)
  return withOptions(command, clusterOptions()).action(rollout)
}
