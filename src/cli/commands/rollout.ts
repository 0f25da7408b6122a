import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import { KEYS, machineOSConfig } from '../../../schemas/kubernetes.js'
import { parseDuration } from '../../core/duration.js'
import { UserError } from '../../core/errors.js'
import { canonical } from '../../core/json.js'
import { plural, some } from '../../core/wording.js'
import { ApiError, hasStatus, machineConfigApi, retryAfterOf, type Api } from '../../kubernetes/api.js'
import { annotate, listNodes, listPools } from '../../nodes/api.js'
import { isSettled, membershipOf, targetOf } from '../../nodes/membership.js'
import type { NodeFacts } from '../../nodes/node-facts.js'
import { planRollout, whyNotRollOut, type Plan } from '../../nodes/rollout.js'
import { invalid, kubeconfigOption } from '../flags.js'
import { connectAsAdmin } from '../inputs.js'
import { print, warn } from '../output.js'

interface Flags {
  kubeconfig?: string
  dryRun?: boolean
  timeout?: number
}

interface RolloutState {
  target: string
  plan: Plan
}

const SHORTEST_PAUSE_MS = 500
/** A large cluster is read less often, so that the API server spends most of its time on others. */
const PAUSE_PER_READ = 4
/** An API server that is starting denies everything until it has read its roles. */
const STARTING_MS = 30_000

const names = (nodes: NodeFacts[]): string => some(nodes.map(({ name }) => name))

async function isLayered(api: Api, pool: string): Promise<boolean> {
  try {
    const { items } = await api.list(
      machineConfigApi('machineosconfigs'),
      (object) => machineOSConfig.safeParse(canonical(object)).data?.spec.machineConfigPool?.name,
    )
    return [...items.values()].includes(pool)
  } catch (error) {
    if (hasStatus(error, 404)) return false
    throw error
  }
}

/** Reads everything afresh, so that a pool that is unpaused or retargeted meanwhile is noticed. */
async function read(api: Api, name: string): Promise<RolloutState> {
  const pools = await listPools(api)
  const pool = pools.find(({ metadata }) => metadata.name === name)
  if (!pool)
    throw new UserError(`there is no pool ${name}; the pools are: ${some(pools.map(({ metadata }) => metadata.name))}`)
  const refusal = whyNotRollOut(pool, await isLayered(api, name))
  if (refusal) throw new UserError(refusal)
  const target = targetOf(pool) ?? ''
  if (!(await api.find(machineConfigApi(`machineconfigs/${encodeURIComponent(target)}`))))
    throw new UserError(`the target config of pool ${name}, ${target}, does not exist`)

  const members = (await listNodes(api)).map((node) => membershipOf(node, pools))
  const disputed = members.find(({ rivals }) => rivals.includes(name))
  if (disputed)
    throw new UserError(
      `node ${disputed.node.name} is selected by ${disputed.rivals.join(' and ')}; remove one of its role labels`,
    )
  const plan = planRollout(
    pool,
    members.filter((member) => member.pool === pool).map(({ node }) => node),
  )
  const [degraded] = plan.degraded
  if (degraded)
    throw new UserError(`stopped: node ${degraded.name} is ${degraded.state}; its annotation ${KEYS.reason} says why`)
  return { target, plan }
}

const waitingFor = ({ unavailable }: Plan): string =>
  some(
    unavailable.map(
      (node) => `${node.name} (${isSettled(node) ? node.trouble : node.desired ? 'updating' : 'not yet managed'})`,
    ),
  )

function progress({ plan, target }: RolloutState): string {
  const total = new Set([...plan.updated, ...plan.held, ...plan.unavailable, ...plan.queue]).size
  return `${plan.updated.length} of ${plural(total, 'node')} at ${target}${plan.unavailable.length > 0 && !plan.finished ? `; waiting for ${waitingFor(plan)}` : ''}`
}

function printOrder(state: RolloutState): void {
  const { queue, limit, held } = state.plan
  print(progress(state))
  print(queue.length > 0 ? `Would update, at most ${limit} at a time:` : 'Would update no node now.')
  for (const [index, { name }] of queue.entries()) print(`  ${index + 1}. ${name}`)
  if (held.length > 0) print(`Held, and left alone: ${names(held)}`)
}

async function step(api: Api, pool: string, say: (line: string) => void): Promise<boolean> {
  const state = await read(api, pool)
  const { plan, target } = state
  say(progress(state))
  if (plan.finished)
    print(plan.held.length > 0 ? `Only held nodes remain: ${names(plan.held)}` : `Pool ${pool} is updated.`)
  for (const node of plan.next) {
    // The node has changed, perhaps by a hold, so the plan is void.
    if (!(await annotate(api, node, KEYS.desiredConfig, target))) break
    print(`updating ${node.name}`)
  }
  return plan.finished
}

async function follow(api: Api, pool: string): Promise<void> {
  let last: string | undefined
  let downAt = -Infinity
  const once =
    (show: (line: string) => void) =>
    (line: string): void => {
      if (line !== last) show(line)
      last = line
    }
  for (;;) {
    const start = performance.now()
    try {
      if (await step(api, pool, once(print))) return
    } catch (error) {
      // An API server that restarts in the hours of a rollout is waited for.
      if (!(error instanceof ApiError) || last === undefined) throw error
      if (error.status === undefined || error.status >= 500 || hasStatus(error, 410, 429)) downAt = performance.now()
      else if (!hasStatus(error, 403) || start - downAt > STARTING_MS) throw error
      once(warn)(`warning: ${error.message}; retrying`)
      await sleep(retryAfterOf(error))
    }
    await sleep(Math.max(SHORTEST_PAUSE_MS, (performance.now() - start) * PAUSE_PER_READ))
  }
}

async function giveUpAfter(timeoutMs: number): Promise<never> {
  // A timer cannot count further than about 24 days.
  await sleep(Math.min(timeoutMs, 2 ** 31 - 1))
  throw new UserError('timed out; the nodes that are updating go on, and rollout can be run again')
}

async function rollout(pool: string, { kubeconfig, dryRun, timeout }: Flags): Promise<void> {
  const api = await connectAsAdmin(kubeconfig)
  if (dryRun) printOrder(await read(api, pool))
  else await Promise.race([follow(api, pool), ...(timeout ? [giveUpAfter(timeout)] : [])])
}

export const rolloutCommand = (): Command =>
  new Command('rollout')
    .description('move a paused pool to its target config, leaving held nodes alone')
    .argument('<pool>')
    .option('--dry-run', 'print the order and write nothing')
    .option(
      '--timeout <duration>',
      'give up after this long, such as 90s or 2h',
      (text) => parseDuration(text) || invalid('Give a whole number and a unit, such as 90s or 2h.'),
    )
    .addOption(kubeconfigOption())
    .action(rollout)
