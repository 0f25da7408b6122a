import { CODES } from '../../../src/core/codes.js'
import type { Problem } from '../../../src/core/finding.js'
import { plural } from '../../../src/core/wording.js'
import type { Report, Spec2Verdict } from '../../../src/report/report.js'
import { searched } from '../../../src/report/search.js'
import { ANSWERS } from '../../../src/report/wording.js'
import { clientsSection, machinesSection, waitingSection } from './machines.js'
import {
  advice,
  html,
  linkTo,
  pagedTable,
  remark,
  time,
  type Html,
  type Section,
  type Tone,
  type View,
} from './parts.js'
import { bootSourcesSection, holdsSection, nodesSection, poolsSection } from './pools.js'
import { STYLE } from './style.js'
import {
  blockersSection,
  conditionsSection,
  findingsSection,
  notCheckedSection,
  type Headline,
  troubleIn,
} from './trouble.js'

const ANSWER_TONES: Record<Spec2Verdict['answer'], Tone> = { yes: 'good', off: 'good', no: 'bad', unknown: 'caution' }
/** About five lines on a phone. A longer answer gives way to a count and the next step. */
const LONGEST_ANSWER = 200

/** What needs the admin comes first, and the long tables last. */
const sectionsOf = (report: Report): Section[] => [
  ...blockersSection(report),
  ...waitingSection(report),
  ...findingsSection(report),
  ...notCheckedSection(report),
  poolsSection(report),
  ...nodesSection(report),
  ...holdsSection(report),
  ...bootSourcesSection(report),
  machinesSection(report),
  clientsSection(report),
  conditionsSection(report),
]

function heading({ release, upgradingTo, observing, generatedAt }: Report): Html {
  const upgrade = upgradingTo && `, upgrading to ${upgradingTo}`
  const role = observing && 'Observing the stock server. '
  return html`<header><h1>Machine Config Server</h1>
${remark(html`${role}Release ${release ?? 'unknown'}${upgrade}. As of ${time(generatedAt)} UTC.`)}</header>`
}

function troubleCard(troubles: Headline[]): Html {
  const items = troubles.map(
    ({ section, headline, detail }) => html`<li><a href="#${section}">${headline}</a>${detail && `: ${detail}`}</li>`,
  )
  return html`<section id="trouble" class="card bad"><h2>Needs attention</h2><ul>${items}</ul></section>`
}

/** A message always begins with a word of ours, never with a name. */
const paragraph = (message: string): Html => html`<p>${message.charAt(0).toUpperCase()}${message.slice(1)}.</p>`

function answerCard({ answer, message, summary, nextStep }: Spec2Verdict, troubles: Headline[]): Html {
  const tone = ANSWER_TONES[answer]
  // Green at the top would read as "all is well".
  const shownTone = tone === 'good' && troubles.length > 0 ? undefined : tone
  const count = message.length > LONGEST_ANSWER && summary
  return html`<section id="spec2" class="card ${shownTone}"><h2>Can I turn spec 2 off?</h2>
<strong>${ANSWERS[answer]}.</strong>${paragraph(count || message)}<p>${advice(nextStep)}</p>
${count ? html`<details><summary>Which ones</summary>${paragraph(message)}</details>` : ''}</section>`
}

const link = ({ id, title, count }: Section): Html =>
  html`<a href="#${id}">${title}${count !== undefined && ` (${count})`}</a> `

function sectionMarkup(section: Section, view: View): Html {
  const { id, title, above, below } = section
  return html`<section id="${id}"><h2>${title}</h2>${above}${pagedTable(section, view)}${below}</section>\n`
}

const searchBox = ({ text }: View): Html => html`<form role="search">
<label for="q">Find a machine by address, host, MAC, Node or pool</label>
<input id="q" name="q" type="search" value="${text}"> <button>Find</button></form>`

const pageOf = (body: Html): string =>
  html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Machine Config Server</title><style>${STYLE}</style></head>
<body>
${body}
</body></html>
`.markup

function overview(report: Report, view: View): Html {
  const troubles = troubleIn(report)
  const sections = sectionsOf(report)
  return html`${troubles.length > 0 && troubleCard(troubles)}
${answerCard(report.spec2, troubles)}
${searchBox(view)}
<nav>${sections.map(link)}</nav>
<main>${sections.map((section) => sectionMarkup(section, view))}</main>`
}

function searchResults(report: Report, view: View): Html {
  const found = machinesSection(searched(report, view.text))
  const title = `${plural(found.count ?? 0, 'machine')} found`
  const hint = found.count === 0 && remark('Behind a load balancer, a machine may be listed under the address of that.')
  return html`${searchBox(view)}<p><a href="?">Back to the whole status</a></p>
<main>${sectionMarkup({ ...found, title, below: [found.below, hint] }, view)}</main>`
}

export function statusPage(report: Report, view: View = { text: '', pageOf: () => 1 }): string {
  const json = html`<a href="${linkTo(view, { format: 'json' })}">This page as JSON</a>, which is also what curl gets.`
  return pageOf(html`${heading(report)}
${view.text === '' ? overview(report, view) : searchResults(report, view)}
<footer>${remark(json)}</footer>`)
}

/** For a browser whose user has cancelled the prompt, or may not read the page. */
export function deniedPage({ code, detail, remedy }: Problem): string {
  const token = code === 'credentials-missing' ? 'the token that `oc whoami -t` prints' : 'a token from the token file'
  const asksForToken = ['credentials-missing', 'token-missing', 'token-unknown'].includes(code)
  const nextStep = asksForToken ? `Reload this page, and give ${token} as the password. Any user name will do.` : remedy
  return pageOf(html`<h1>Machine Config Server</h1>
<main class="card caution"><h2>${CODES[code].title}</h2>${paragraph(detail)}<p>${advice(nextStep)}</p></main>`)
}
