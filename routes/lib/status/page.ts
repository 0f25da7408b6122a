import type { Report, Spec2Verdict } from '../../../src/report/report.js'
import { ANSWERS } from '../../../src/report/wording.js'
import { bootsSection, clientsSection, waitingSection } from './machines.js'
import { advice, type Html, html, remark, type Section, time, type Tone } from './parts.js'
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
  clientsSection(report),
  ...bootsSection(report),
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

const section = ({ id, title, body }: Section): Html => html`<section id="${id}"><h2>${title}</h2>${body}</section>\n`

export function statusPage(report: Report): string {
  const troubles = troubleIn(report)
  const sections = sectionsOf(report)
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Machine Config Server</title><style>${STYLE}</style></head>
<body>
${heading(report)}
${troubles.length > 0 && troubleCard(troubles)}
${answerCard(report.spec2, troubles)}
<nav>${sections.map(link)}</nav>
<main>${sections.map(section)}</main>
<footer>${remark(advice('`curl` gets this page as JSON.'))}</footer>
</body></html>
`.markup
}
