import { Command } from 'commander'
import { parseDuration } from '../../core/wording.js'
import { Rollout } from '../../rollout/run.js'
import { RolloutReader } from '../../rollout/state.js'
import { dryRunLines } from '../../rollout/wording.js'
import { type ClusterFlags, clusterOptions, connectToCluster, invalid, withOptions } from '../flags.js'
import { print, warn } from '../output.js'

interface Flags extends ClusterFlags {
  dryRun?: boolean
  timeout?: number
}

/** A timer cannot count further than about 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

async function rollout(pool: string, flags: Flags): Promise<void> {
  const api = await connectToCluster(flags)
  if (flags.dryRun) return dryRunLines(await new RolloutReader(api, pool).read()).forEach(print)
  const deadline = flags.timeout
    ? AbortSignal.timeout(Math.min(flags.timeout, LONGEST_TIMER_MS))
    : new AbortController().signal
  deadline.addEventListener('abort', () => api.close())
  await new Rollout(api, pool, deadline, { print, warn }).run()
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
