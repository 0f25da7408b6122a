import { describe, type Finding, type Severity } from '../../../src/core/finding.js'
import type { Report } from '../../../src/report/report.js'
import { SUBJECTS } from '../../../src/report/wording.js'
import { html, type Html } from '../html.js'
import { advice, table, tableSection, word, type Section, type Tone } from './parts.js'

const TONES: Record<Severity, Tone> = { error: 'bad', warning: 'caution', note: 'muted', change: 'muted' }
const HEADS = ['Level', 'What is wrong, and what to do']

const withRemedy = (found: Finding): Html => html`${describe(found)}<br><small>${advice(found.remedy)}</small>`

export function findingsBesideBlockers({ findings, blockers }: Report): Finding[] {
  const described = new Set(blockers.map(describe))
  return findings.filter((found) => !described.has(describe(found)))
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
  return { id: 'conditions', title: 'Conditions', body: table(['Type', 'Status', 'Why'], rows) }
}
