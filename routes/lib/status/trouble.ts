// What needs the admin: the summary at the top, and the sections that it links to.
import { describeWithRule, isError, type Finding, type Severity } from '../../../src/core/finding.js'
import { plural, some } from '../../../src/core/wording.js'
import { isBooting } from '../../../src/report/machines.js'
import type { Report } from '../../../src/report/report.js'
import { SUBJECTS } from '../../../src/report/wording.js'
import { REPORT_FAILURE_MS } from '../../../src/retirement/use.js'
import { titleOfStuck } from '../../../src/stuck/causes.js'
import { advice, html, tableOf, tableSection, word, type Html, type Section, type Tone } from './parts.js'
import { isBroken } from './pools.js'

/** One line at the top of the page. */
export interface Headline {
  /** The text of the link. */
  headline: string
  /** The id of the section with the details. */
  section: string
  detail?: string
}

const MOST_NAMED = 3

/** Warnings that need the admin today. */
const URGENT_WARNINGS: Partial<Record<Finding['code'], (count: number) => string>> = {
  'never-joined': (count) => `${plural(count, 'machine')} fetched a config and never joined`,
  'machine-not-joined': (count) => `${plural(count, 'Machine')} provisioned and without a Node`,
  'usage-damaged': () => 'The usage record was damaged',
  'policy-emptied': () => 'The policy file holds no policy',
  'boot-source-expiring': () => 'A certificate that new machines need expires soon',
  'hold-ineffective': (count) => `${plural(count, 'hold')} will not keep a node from updating`,
  'hold-too-old': (count) => `${plural(count, 'node')} held for too long`,
}

const ifAny = (count: number, trouble: Headline): Headline[] => (count > 0 ? [trouble] : [])

function inputTrouble({ conditions, pools }: Report): Headline[] {
  const notLoaded = conditions.filter(({ reason }) => reason === 'NotLoaded')
  const stale = conditions.find(({ reason }) => reason === 'StaleInputs')
  const broken = pools.filter(isBroken).map(({ name }) => name)
  return [
    ...ifAny(notLoaded.length, { headline: 'The inputs are not loaded yet', section: 'conditions' }),
    ...(stale ? [{ headline: 'The inputs may be out of date', section: 'conditions', detail: stale.message }] : []),
    ...ifAny(broken.length, {
      headline: `${plural(broken.length, 'pool')} cannot be served`,
      section: 'pools',
      detail: some(broken, ', ', MOST_NAMED),
    }),
  ]
}

function machineTrouble({ waiting, machines, stuck, generatedAt }: Report): Headline[] {
  const ended = machines
    .filter((machine) => isBooting(machine) && ['cut', 'refused'].includes(machine.state))
    .filter(({ lastSeen }) => Date.parse(generatedAt) - Date.parse(lastSeen) < REPORT_FAILURE_MS)
  const causes = stuck.filter(({ cause }) => cause !== 'paused').slice(0, MOST_NAMED)
  return [
    ...ifAny(waiting.length, {
      headline: `${plural(waiting.length, 'machine')} waiting for a config`,
      section: 'waiting',
    }),
    ...ifAny(ended.length, {
      headline: `${plural(ended.length, 'boot')} failed in the last hour`,
      section: 'machines',
    }),
    ...causes.map((one) => ({
      headline: `The update of ${titleOfStuck(one)} is stuck`,
      section: 'findings',
      detail: one.summary,
    })),
  ]
}

function bootSourceTrouble({ bootSources }: Report): Headline[] {
  const failing = bootSources.filter(({ verdict }) => verdict === 'failing').map(({ kind, name }) => `${kind} ${name}`)
  return ifAny(failing.length, {
    headline: `New machines of ${plural(failing.length, 'boot source')} would not join`,
    section: 'boot-sources',
    detail: some(failing, ', ', MOST_NAMED),
  })
}

function findingTrouble(report: Report): Headline[] {
  const findings = findingsBesideBlockers(report)
  const errors = findings.filter(isError).length
  const urgent = Object.entries(URGENT_WARNINGS).flatMap(([code, headlineFor]) => {
    const count = findings.filter((found) => found.code === code && found.severity === 'warning').length
    return ifAny(count, { headline: headlineFor(count), section: 'findings' })
  })
  return [...ifAny(errors, { headline: `${plural(errors, 'error')} to fix`, section: 'findings' }), ...urgent]
}

export function troubleIn(report: Report): Headline[] {
  const { usage, blockers } = report
  const usageFault = { headline: 'Requests are not being recorded', section: 'clients', detail: usage.fault }
  return [
    ...inputTrouble(report),
    ...machineTrouble(report),
    ...bootSourceTrouble(report),
    ...(usage.fault ? [usageFault] : []),
    ...ifAny(blockers.length, {
      headline: 'The next minor upgrade is blocked',
      section: 'blockers',
      detail: plural(blockers.length, 'blocker'),
    }),
    ...findingTrouble(report),
  ]
}

const TONES: Record<Severity, Tone> = { error: 'bad', warning: 'caution', note: 'muted', change: 'muted' }
const HEADS = ['Level', 'What is wrong, and what to do']

const withRemedy = (found: Finding): Html => html`${describeWithRule(found)}<br><small>${advice(found.remedy)}</small>`

function findingsBesideBlockers({ findings, blockers }: Report): Finding[] {
  const next = blockers[0]?.blocks
  return findings.filter(({ blocks }) => blocks === undefined || blocks !== next)
}

export function blockersSection({ blockers }: Report): Section[] {
  const rows = blockers.map((found) => [word('blocker', 'bad'), withRemedy(found)])
  return tableSection('blockers', 'Upgrade blockers', HEADS, rows)
}

export function findingsSection(report: Report): Section[] {
  const rows = findingsBesideBlockers(report).map((found) => [
    word(found.severity, TONES[found.severity]),
    withRemedy(found),
  ])
  return tableSection('findings', 'Findings', HEADS, rows)
}

export function notCheckedSection({ notChecked }: Report): Section[] {
  const rows = notChecked.map(({ subject, why }) => [SUBJECTS[subject], why])
  return tableSection('not-checked', 'Not checked', ['What', 'Why'], rows)
}

export function conditionsSection({ conditions }: Report): Section {
  const rows = conditions.map(({ type, status, message }) => [word(type), word(status), message])
  return { id: 'conditions', title: 'Conditions', table: tableOf(['Type', 'Status', 'Why'], rows, (row) => row) }
}
