import type { UsageEntry } from '../../../schemas/usage.js'
import { isSpec2 } from '../../../src/core/versions.js'
import { parseDuration } from '../../../src/core/wording.js'
import type { BootReport, Report } from '../../../src/report/report.js'
import { requestsOfOtherClients } from '../../../src/report/wording.js'
import type { Outcome } from '../../../src/usage/boots.js'
import { type Content, html, remark, type Section, table, tableSection, time, type Tone, word } from './parts.js'

const MOST_BOOTS_SHOWN = 50

const OUTCOMES: Record<Outcome, [text: string, tone?: Tone]> = {
  // The kernel takes a whole config at once, so a server cannot know that it arrived.
  served: ['sent'],
  requested: ['asked the stock server'],
  waiting: ['told to wait', 'caution'],
  cut: ['cut short', 'bad'],
  refused: ['refused', 'bad'],
}

const machine = (address: string, host: string | undefined): Content => [
  word(address),
  host !== undefined && html` <small>${host}</small>`,
]

const spec2First = (a: { spec?: string }, b: { spec?: string }): number =>
  Number(isSpec2(b.spec ?? '')) - Number(isSpec2(a.spec ?? ''))

export function waitingSection({ waiting }: Report): Section[] {
  const rows = waiting
    .toSorted(spec2First)
    .map(({ address, host, lastSeen, pool, spec, why }) => [machine(address, host), time(lastSeen), pool, spec, why])
  return tableSection('waiting', 'Waiting machines', ['Machine', 'Last seen (UTC)', 'Pool', 'Spec', 'Why'], rows)
}

type Client = UsageEntry['clients'][number]

function clientRows(entry: UsageEntry, useOf: (client: Client) => string): Content[][] {
  const { pool, spec, clients } = entry
  const rows = clients.map((client) => {
    return [word(client.address), time(client.last), pool, spec, word(useOf(client)), client.agent]
  })
  const more = requestsOfOtherClients(entry)
  if (more === 0) return rows
  return [...rows, [html`<i>and up to ${more} more</i>`, undefined, pool, spec, undefined, undefined]]
}

export function clientsSection({ usage, generatedAt }: Report): Section {
  const quietSince = Date.parse(generatedAt) - (parseDuration(usage.quietFor) ?? 0)
  const useOf = ({ named }: UsageEntry, { last }: Client): string => {
    if (!named) return 'no, not in Accept'
    return Date.parse(last) > quietSince ? 'yes' : 'no longer'
  }
  const groups = [
    ...usage.entries.map((entry) => ({ entry, rows: clientRows(entry, (client) => useOf(entry, client)) })),
    ...usage.refused.map((entry) => ({ entry, rows: clientRows(entry, () => 'no, refused') })),
  ].sort(
    ({ entry: a }, { entry: b }) =>
      spec2First(a, b) || Number(b.named) - Number(a.named) || b.last.localeCompare(a.last),
  )
  const rows = groups.flatMap((group) => group.rows)
  const heads = ['Address', 'Last seen (UTC)', 'Pool', 'Spec', 'Counts as use', 'Agent']
  const body = [
    usage.fault && html`<p class="bad">Requests are not being recorded: ${usage.fault}.</p>`,
    rows.length > 0 ? table(heads, rows) : html`<p>None are on record.</p>`,
    remark(`Spec 2 comes first. A spec counts as in use for ${usage.quietFor} after a node asks for it and gets it.`),
  ]
  return { id: 'clients', title: 'Recent clients', body }
}

function outcomeOf({ outcome, code, attempts }: BootReport): Content {
  const details = [code, attempts > 1 && `${attempts} attempts`].filter(Boolean).join(', ')
  return [word(...OUTCOMES[outcome]), details && html` <small>${details}</small>`]
}

const nodeOf = ({ node, joined }: BootReport): Content => (joined === false ? word('never joined', 'bad') : node)

const wentWrong = ({ outcome, joined }: BootReport): boolean => OUTCOMES[outcome][1] !== undefined || joined === false

export function bootsSection({ boots }: Report): Section[] {
  if (boots.length === 0) return []
  const rows = boots
    .toSorted((a, b) => Number(wentWrong(b)) - Number(wentWrong(a)) || spec2First(a, b))
    .map((boot) => {
      const { address, host, pool, spec, config } = boot
      return [machine(address, host), time(boot.time), pool, spec, config, outcomeOf(boot), nodeOf(boot)]
    })
  const heads = ['Machine', 'Time (UTC)', 'Pool', 'Spec', 'Config', 'Outcome', 'Node']
  const body = [
    table(heads, rows, MOST_BOOTS_SHOWN),
    remark('The fetches by Ignition that this process has seen. Failures come first, then spec 2, then the newest.'),
  ]
  return [{ id: 'boots', title: 'Boots', count: boots.length, body }]
}
