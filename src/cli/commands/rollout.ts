import { Command } from 'commander'
import { KEYS, type Pool } from '../../../schemas/kubernetes.js'
import { isSettled } from '../../cluster/membership.js'
import type { NodeFacts } from '../../cluster/nodes.js'
import { UserError } from '../../core/errors.js'
import { pause } from '../../core/tasks.js'
import { parseDuration, plural, some } from '../../core/wording.js'
import { type Api, ApiError, hasStatus, retryAfterOf } from '../../kubernetes/api.js'
import { annotate, RolloutReader, type RolloutState } from '../../rollout/state.js'
import { type ClusterFlags, clusterOptions, connectToCluster, invalid, withOptions } from '../flags.js'
import { print, warn } from '../output.js'

const names = (nodes: NodeFacts[]): string => some(nodes.map(({ name }) => name))

function whyUnavailable(node: NodeFacts): string | undefined {
  if (isSettled(node)) return node.trouble
  return node.desired ? 'updating' : 'not yet managed'
}

export function progressLine({ plan, target }: RolloutState): string {
  const count = `${plan.updated.length} of ${plural(plan.total, 'node')} at ${target}`
  if (plan.finished || plan.unavailable.length === 0) return count
  const awaited = plan.unavailable.map((node) => `${node.name} (${whyUnavailable(node)})`)
  return `${count}; waiting for ${some(awaited)}`
}

function labelAdvice({ name }: NodeFacts, { metadata, spec }: Pool): string {
  const { matchLabels = {}, matchExpressions = [] } = spec?.nodeSelector ?? {}
  const labels = Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`)
  if (labels.length === 0 || matchExpressions.length > 0)
    return `Give it the labels that pool ${metadata.name} selects.`
  return `Label it with: oc label node ${name} ${labels.join(' ')}`
}

function strayLines({ strays }: RolloutState): string[] {
  return [...strays].flatMap(([node, pool]) => [
    `Left alone: ${node.name} booted into pool ${pool.metadata.name}, and does not have its label yet.`,
    `  ${labelAdvice(node, pool)}`,
  ])
}

export function dryRunLines(state: RolloutState): string[] {
  const { queue, limit, held } = state.plan
  return [
    progressLine(state),
    queue.length > 0 ? `Would update, at most ${limit} at a time:` : 'Would update no node now.',
    ...queue.map(({ name }, index) => `  ${index + 1}. ${name}`),
    ...(held.length > 0 ? [`Held, and left alone: ${names(held)}`] : []),
    ...strayLines(state),
  ]
}

export function closingLines(pool: string, state: RolloutState): string[] {
  const { held } = state.plan
  const outcome = held.length > 0 ? `Only held nodes remain: ${names(held)}` : `Pool ${pool} is updated.`
  return [outcome, ...strayLines(state)]
}

interface Flags extends ClusterFlags {
  dryRun?: boolean
  timeout?: number
}

export const ROLLOUT_TIMING = { shortestPauseMs: 500 }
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
      let retryAfterMs = 0
      try {
        const state = await this.#reader.read()
        this.#showOnce(print, progressLine(state))
        if (state.plan.finished) return closingLines(this.pool, state).forEach(print)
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
      print(`updating ${node.name}`)
    }
  }

  /** An API server may restart in the hours that a rollout takes. Any other error is thrown again. */
  #tolerate(error: unknown, startedAt: number): void {
    const hasWorked = this.#lastLine !== undefined
    if (!(error instanceof ApiError) || !hasWorked) throw error
    const isStarting = hasStatus(error, 403) && startedAt - this.#outageAt <= STARTING_MS
    if (isOutage(error)) this.#outageAt = performance.now()
    else if (!isStarting) throw error
    this.#showOnce(warn, `warning: ${error.message}; retrying`)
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
