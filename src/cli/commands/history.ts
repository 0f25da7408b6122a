import { Command, InvalidArgumentError } from 'commander'
import { groupBy } from '../../core/lists.js'
import { minuteOf, plural, some } from '../../core/wording.js'
import type { NodeUpdate } from '../../diff/disruption.js'
import { CHECKING } from '../../sources/input-file.js'
import { type History, type HistoryEntry, historyOf } from '../../stuck/history.js'
import { type DisclosureFlags, disclosureOptions, withOptions } from '../flags.js'
import { type InputFlags, inquiryOf, openObjects, withInputOptions } from '../inputs.js'
import { oneLine, print, printJson } from '../output.js'

type Flags = InputFlags & DisclosureFlags & { limit: number; json?: boolean }

const USUAL_LIMIT = 5

function asCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.')
  return Number(text)
}

function updateText({ action, drain, causes }: NodeUpdate): string {
  if (action === 'refused') return `A running node refuses it: ${some(causes, '; ')}.`
  if (action === 'reboot') return 'A node reboots to take it.'
  if (action === 'none') return 'A node takes it without a reboot, a drain or a restart.'
  return `A node reloads or restarts services to take it, ${drain ? 'with a drain but no reboot' : 'without a reboot or a drain'}.`
}

function entryText({ name, created, nodes, isTarget, changes, update }: HistoryEntry): string {
  const facts = [
    created && `made ${minuteOf(Date.parse(created))}`,
    isTarget && 'the target',
    nodes !== undefined && `on ${plural(nodes, 'node')}`,
  ]
  const byOwner = [
    ...groupBy(changes ?? [], ({ by }) => by ?? 'a MachineConfig that has since been changed or deleted'),
  ]
  const details = [
    ...byOwner.map(([by, own]) => `${some(own.map(({ what }) => what))}, by ${by}`),
    update ? updateText(update) : 'No earlier config is there to compare it with.',
  ]
  return [[name, ...facts].filter(Boolean).join(', '), ...details.map((line) => `  ${line}`)].map(oneLine).join('\n')
}

function historyText({ configs, older, caveats }: History): string {
  const more = older > 0 ? [`There are ${older} more, which --limit lists.`] : []
  return [...configs.map(entryText), [...more, ...caveats].map(oneLine).join('\n')].join('\n\n')
}

async function run(pool: string, flags: Flags): Promise<void> {
  const inquiry = await inquiryOf(await openObjects(flags, CHECKING), flags)
  const history = await historyOf(pool.replace(/^pool\//, ''), flags.limit, inquiry)
  if (flags.json) printJson(history)
  else print(historyText(history))
}

export const historyCommand = (): Command =>
  withOptions(withInputOptions(new Command('history')), disclosureOptions())
    .description("list a pool's rendered configs, with what changed in each and whether that rebooted nodes")
    .argument('<pool>', 'the name of the pool')
    .option('--limit <count>', 'how many to list, from the newest', asCount, USUAL_LIMIT)
    .option('--json', 'print the history as JSON')
    .action(run)
