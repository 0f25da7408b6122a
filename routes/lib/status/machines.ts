import type { UsageEntry } from '../../../schemas/usage.js'
import { isSpec2 } from '../../../src/core/versions.js'
import { parseDuration, plural } from '../../../src/core/wording.js'
import type { MachineReport, Report, RequestReport } from '../../../src/report/report.js'
import { isBooting } from '../../../src/report/machines.js'
import { unlistedClients } from '../../../src/usage/record.js'
import { advice, type Content, html, remark, type Section, tableOf, time, type Tone, word } from './parts.js'

const STATES: Record<MachineReport['state'], [text: string, tone?: Tone]> = {
  // The kernel takes a whole config at once, so a server cannot know that it arrived.
  served: ['sent'],
  requested: ['asked the stock server'],
  waiting: ['told to wait', 'caution'],
  stopped: ['stopped asking', 'caution'],
  cut: ['cut short', 'bad'],
  refused: ['refused', 'bad'],
}

const line = (content: Content): Content => content && html`<br><small>${content}</small>`

function identity(machine: MachineReport): Content {
  const { address, host, macs, agent, sharesAddress } = machine
  const names = [...new Set([host ?? [], macs].flat())].join(', ')
  return [
    html`<span class="address">${address}</span>`,
    line(names),
    line(!isBooting(machine) && (agent || 'no agent')),
    line(sharesAddress && 'a shared address'),
  ]
}

const whyOf = ({ why, remedy }: MachineReport): Content => [why, line(remedy && advice(remedy))]

const spec2First = (a: { spec?: string }, b: { spec?: string }): number =>
  Number(isSpec2(b.spec ?? '')) - Number(isSpec2(a.spec ?? ''))

export function waitingSection({ machines }: Report): Section[] {
  // An order by time would change with every retry, and a machine could slip between two pages.
  const waiting = machines
    .filter(({ state }) => state === 'waiting')
    .sort((a, b) => spec2First(a, b) || byFirstRequest(a, b))
  if (waiting.length === 0) return []
  const table = tableOf(['Machine', 'Last seen (UTC)', 'Pool', 'Spec', 'Why'], waiting, (machine) => {
    return [identity(machine), time(machine.lastSeen), machine.pool, machine.spec, whyOf(machine)]
  })
  return [{ id: 'waiting', title: 'Waiting machines', count: waiting.length, table }]
}

type Client = UsageEntry['clients'][number]

export function clientsSection({ usage, generatedAt }: Report): Section {
  const quietSince = Date.parse(generatedAt) - (parseDuration(usage.quietFor) ?? 0)
  function useOf(entry: UsageEntry, { last }: Client): string {
    if (usage.refused.includes(entry)) return 'no, refused'
    if (!entry.named) return 'no, not in Accept'
    return Date.parse(last) > quietSince ? 'yes' : 'no longer'
  }
  function rowOf({ entry, client }: { entry: UsageEntry; client?: Client }): Content[] {
    const { pool, spec } = entry
    if (!client)
      return [html`<i>and up to ${unlistedClients(entry)} more</i>`, undefined, pool, spec, undefined, undefined]
    const address = html`<span class="address">${client.address}</span>`
    return [address, time(client.last), pool, spec, word(useOf(entry, client)), client.agent]
  }
  const rows = [...usage.entries, ...usage.refused]
    .sort((a, b) => spec2First(a, b) || Number(b.named) - Number(a.named) || b.last.localeCompare(a.last))
    .flatMap((entry) => [
      ...entry.clients.map((client) => ({ entry, client })),
      ...(unlistedClients(entry) > 0 ? [{ entry }] : []),
    ])
  return {
    id: 'clients',
    title: 'Recent clients',
    above: [
      usage.fault && html`<p class="bad">Requests are not being recorded: ${usage.fault}.</p>`,
      rows.length === 0 && html`<p>None are on record.</p>`,
    ],
    table: tableOf(['Address', 'Last seen (UTC)', 'Pool', 'Spec', 'Counts as use', 'Agent'], rows, rowOf),
    below: remark(
      `Spec 2 comes first. A spec counts as in use for ${usage.quietFor} after a node asks for it and gets it.`,
    ),
  }
}

function earlierRequest({ time: last, pool, host, spec, outcome, attempts, cause }: RequestReport): Content {
  const asked = [pool && `pool ${pool}`, host !== undefined && `host ${host}`, spec && `spec ${spec}`].filter(Boolean)
  const what = [...asked, STATES[outcome][0], attempts > 1 && `${attempts} attempts`].filter(Boolean).join(', ')
  return html`<li>${time(last)}: ${what}${cause && `: ${cause}`}</li>`
}

function outcomeOf({ state, requests: [last] }: MachineReport): Content {
  const attempts = last?.attempts ?? 1
  return [word(...STATES[state]), line(attempts > 1 && `${attempts} attempts`)]
}

function detailsOf(machine: MachineReport): Content {
  const [last, ...earlier] = machine.requests
  const summary = plural(earlier.length, 'earlier request')
  return [
    last?.config,
    whyOf(machine),
    earlier.length > 0 && html`<details><summary>${summary}</summary><ul>${earlier.map(earlierRequest)}</ul></details>`,
  ]
}

const nodeOf = ({ node, joined }: MachineReport): Content => (joined === false ? word('never joined', 'bad') : node)

const wentWrong = (machine: MachineReport): boolean =>
  machine.joined === false || (isBooting(machine) && STATES[machine.state][1] !== undefined)

const byFirstRequest = (a: MachineReport, b: MachineReport): number =>
  (b.requests[0]?.firstTime ?? '').localeCompare(a.requests[0]?.firstTime ?? '')

export function machinesSection({ machines, droppedMachines }: Report): Section {
  const ordered = machines.toSorted((a, b) => Number(wentWrong(b)) - Number(wentWrong(a)) || byFirstRequest(a, b))
  const heads = ['Machine', 'Last seen (UTC)', 'Pool', 'Spec', 'Outcome', 'Details', 'Node']
  const table = tableOf(heads, ordered, (machine) => {
    const { lastSeen, pool, spec } = machine
    return [identity(machine), time(lastSeen), pool, spec, outcomeOf(machine), detailsOf(machine), nodeOf(machine)]
  })
  const dropped = `${plural(droppedMachines, 'older machine')} had to be dropped from this table. The log has every request.`
  return {
    id: 'machines',
    title: 'Machines',
    count: machines.length,
    above: [machines.length === 0 && html`<p>None are on record.</p>`, droppedMachines > 0 && html`<p>${dropped}</p>`],
    table,
    below: machines.length > 1 && remark('Failures come first, then the newest.'),
  }
}
