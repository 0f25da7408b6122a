import { parseDuration } from '../../src/core/duration.js'
import { describe } from '../../src/core/finding.js'
import type { Condition, Report } from '../../src/report/report.js'
import { ANSWERS } from '../../src/report/wording.js'
import type { Capability } from '../../src/retirement/capabilities.js'
import { html, type Content, type Html } from './html.js'

const MOST_ROWS = 200
const NEXT_STEPS = {
  yes: html`Add <code>retire: [{serving: 2.x}]</code> to the policy file (<code>--policy</code>).`,
  no: html`Update the boot image of these clients. For a dependent, update it and its <code>requires</code> entry.`,
  unknown: html`Keep the usage record, and look again when it covers <code>quietFor</code>.`,
  off: html`A node that still asks for it waits, and shows under Findings, in the log and in the alerts. A change of policy turns it on again.`,
}
const USES = { InUse: 'in use', Quiet: 'quiet', Unknown: 'unknown' }

const STYLE = html`
  :root { color-scheme: light dark; --good: light-dark(#116329, #56d364); --bad: light-dark(#b3261e, #ff8d85); --wait: light-dark(#7d5200, #e3b341); --line: #8884 }
  body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
  h1 { margin: 0; font-size: 1.3rem } h2 { margin: 2rem 0 .4rem; font-size: 1.1rem }
  header { border: 1px solid var(--line); border-left: 6px solid; border-radius: 6px; padding: 1rem 1.25rem }
  header h1, header p { color: CanvasText } header p { margin: .3rem 0 0 } header strong { font-size: 2rem }
  section { overflow-x: auto } table { border-collapse: collapse; width: 100% }
  th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; border-bottom: 1px solid var(--line) }
  header p, td:last-child { overflow-wrap: anywhere } time, th, code, .use { white-space: nowrap } small, footer { opacity: .8 } footer { margin-top: 2rem }
  .yes, .off, .served { color: var(--good) } .no, .broken, .error { color: var(--bad) } .unknown, .refused, .warning { color: var(--wait) } .retired { opacity: .6 }
  @media (max-width: 50rem) {
    thead { display: none } tr { display: flex; flex-wrap: wrap; gap: .2rem 1rem; padding: .5rem 0; border-bottom: 1px solid var(--line) }
    td { min-width: 3.9rem; padding: 0; border: 0 } td:first-child { width: 100% } td + td::before { content: attr(data-head); display: block; font-size: .75rem; opacity: .7 }
  }`

const marked = (word: string): Html => html`<span class="${word}">${word}</span>`
const time = (iso: string | undefined): Content =>
  iso ? html`<time>${iso.slice(0, 19).replace('T', ' ')}</time>` : 'unknown'
const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`

function table(title: string, heads: string[], rows: Content[][], whenEmpty: string): Html {
  const body = rows
    .slice(0, MOST_ROWS)
    .map((cells) => html`<tr>${cells.map((cell, column) => html`<td data-head="${heads[column]}">${cell}</td>`)}</tr>`)
  return html`<section><h2>${title}</h2>
    ${rows.length === 0 ? html`<p>${whenEmpty}</p>` : html`<table><thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead>${body}</table>`}
    ${rows.length > MOST_ROWS && html`<p>And ${rows.length - MOST_ROWS} more in the JSON form of this page.</p>`}</section>`
}

const retirement = ({ state, retiresIn }: Capability): string =>
  state === 'off' ? 'off' : state === 'implicit' ? 'kept on' : (retiresIn ?? 'no plan')

const poolsBySpecs = ({ pools, capabilities }: Report): Html =>
  table(
    'Pools by specs',
    ['Pool', ...capabilities.map(({ spec }) => spec.slice(0, -2))],
    [
      ...pools.map(({ name, specs }) => [html`<b>${name}</b>`, ...Object.values(specs).map(marked)]),
      [
        html`<small>Use</small>`,
        ...capabilities.map(
          ({ use }) => html`<small>${use === 'InUse' ? html`<b>${USES[use]}</b>` : USES[use]}</small>`,
        ),
      ],
      [
        html`<small>Retires in</small>`,
        ...capabilities.map((capability) => html`<small>${retirement(capability)}</small>`),
      ],
    ],
    '',
  )

function recentClients({ usage, generatedAt }: Report): Html {
  const quietSince = Date.parse(generatedAt) - (parseDuration(usage.quietFor) ?? 0)
  const use = (named: boolean, last: string): Html =>
    html`<span class="use">${!named ? 'no, not in Accept' : Date.parse(last) > quietSince ? 'yes' : 'no longer'}</span>`
  const clients = usage.entries
    .flatMap((entry) => entry.clients.map((client) => ({ entry, client })))
    .sort((a, b) => b.client.last.localeCompare(a.client.last))
  return table(
    'Recent clients',
    ['Last seen (UTC)', 'Pool', 'Spec', 'Counts as use', 'Address', 'Agent'],
    clients.map(({ entry, client }) => [
      time(client.last),
      entry.pool,
      entry.spec,
      use(entry.named, client.last),
      client.address,
      client.agent,
    ]),
    'None are on record.',
  )
}

const findings = (report: Report): Html =>
  table(
    'Findings',
    ['Level', 'What, and what to do'],
    report.findings.map((found) => [
      marked(found.severity),
      html`${describe(found)}<br><small>${found.remedy}</small>`,
    ]),
    'None.',
  )

function nodes({ pools, holds }: Report): Content {
  const rows = pools.flatMap(({ name, paused, nodes: counts }) =>
    counts
      ? [[name, paused ? 'paused' : 'no', counts.total, counts.updated, counts.updating, counts.degraded, counts.held]]
      : [],
  )
  return [
    rows.length > 0 && table('Nodes', ['Pool', 'Paused', 'Total', 'Updated', 'Updating', 'Degraded', 'Held'], rows, ''),
    holds.length > 0 &&
      table(
        'Holds',
        ['Node', 'Pool', 'Since (UTC)', 'Reason'],
        holds.map(({ node, pool, since, reason }) => [node, pool, time(since), reason]),
        '',
      ),
  ]
}

const isBlock = ({ type, status }: Condition): boolean => type === 'Upgradeable' && status === 'False'

export function statusPage(report: Report): string {
  const { answer, message } = report.spec2
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Machine Config Server</title><style>${STYLE}</style></head>
<body>
<header class="${answer}"><h1>Can I turn spec 2 off?</h1><strong>${ANSWERS[answer]}.</strong><p>${sentence(message)}</p><p>${NEXT_STEPS[answer]}</p>
${report.conditions.some(isBlock) && html`<p><b class="no">The next minor upgrade is blocked.</b> See Upgradeable, under Conditions.</p>`}</header>
${poolsBySpecs(report)}
<p><small>${marked('refused')}: that spec cannot say the pool's config. ${marked('broken')}: an input has an error. ${marked('retired')}: the policy turned it off.</small></p>
${recentClients(report)}
${findings(report)}
${nodes(report)}
${table(
  'Conditions',
  ['Type', 'Status', 'Why'],
  report.conditions.map(({ type, status, message: why }) => [type, status, sentence(why)]),
  '',
)}
<footer>Release ${report.release ?? 'unknown'}. A spec is in use for ${report.usage.quietFor} after a node names it. As of ${time(report.generatedAt)} UTC.</footer>
</body></html>
`.markup
}
