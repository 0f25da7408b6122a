import { titlesOf } from '../cluster/boot-sources.js'
import { describe, type Finding, isError } from '../core/finding.js'
import { minuteOf, plural, withoutPatch } from '../core/wording.js'
import { groupBy } from '../ignition/config.js'
import type { Report, SpecState, UpgradeStep } from '../report/report.js'
import { ANSWERS, SUBJECTS } from '../report/wording.js'
import { reviewLines } from './diff-text.js'
import { oneLine, table, worded } from './output.js'

// Each section is empty when it has nothing to show.

const CELLS: Record<SpecState, string> = { served: 'yes', refused: 'no', broken: 'broken', retired: 'off' }

const lines = (...texts: string[]): string => texts.filter(Boolean).join('\n')
const indented = (text: string): string => `  ${text.replaceAll('\n', '\n  ')}`

function poolSection({ pools, capabilities, assumedPools }: Report): string {
  if (pools.length === 0) return ''
  const header = ['POOL', ...capabilities.map(({ spec }) => withoutPatch(spec))]
  const rows = pools.map(({ name, specs }) => [name, ...Object.values(specs).map((state) => CELLS[state])])
  const assumed = assumedPools.map((name) => `Assumed, since every cluster has it: pool ${name}.`)
  return lines(table([header, ...rows]), ...assumed)
}

function nodeSection({ pools }: Report): string {
  const header = ['POOL', 'PAUSED', 'NODES', 'UPDATED', 'UPDATING', 'DEGRADED', 'HELD']
  const rows = pools.flatMap(({ name, paused, nodes }) => {
    if (!nodes) return []
    return [[name, paused ? 'yes' : 'no', nodes.total, nodes.updated, nodes.updating, nodes.degraded, nodes.held]]
  })
  return rows.length > 0 ? table([header, ...rows]) : ''
}

function bootSourceSection({ bootSources, findings }: Report): string {
  const groups = [...groupBy(bootSources, ({ verdict, reason, remedy }) => [verdict, reason, remedy].join()).values()]
  const texts = groups.flatMap((group) =>
    group.slice(0, 1).map(({ verdict, reason, remedy }) => {
      const standsWithFinding = findings.some((found) => found.remedy === remedy)
      const advice = remedy && !standsWithFinding ? indented(remedy) : ''
      return indented(lines(`${verdict}: ${titlesOf(group)}: ${oneLine(reason)}`, advice))
    }),
  )
  return texts.length > 0 ? lines('Would a new machine join?', ...texts) : ''
}

function spec2Section({ spec2 }: Report): string {
  return lines(
    `Can spec 2 be turned off? ${ANSWERS[spec2.answer]}: ${oneLine(spec2.message)}`,
    indented(spec2.nextStep),
  )
}

function basisSection({ takenAt, release, upgradingTo, policySource, notChecked }: Report): string {
  const upgrading = upgradingTo ? `, with an upgrade to ${upgradingTo} under way` : ''
  const isPolicyKnown = notChecked.every(({ subject }) => subject !== 'policy')
  const noPolicy = isPolicyKnown ? 'No --policy is given and none was found, so nothing retires.' : ''
  return lines(
    takenAt ? `This report is for ${minuteOf(Date.parse(takenAt))}, when the must-gather was taken.` : '',
    release ? `The running release is ${release}${upgrading}.` : '',
    policySource ? `The policy is that of ${policySource}.` : noPolicy,
  )
}

function notCheckedSection({ notChecked }: Report): string {
  if (notChecked.length === 0) return ''
  return lines(
    'Not checked:',
    ...notChecked.map(({ subject, why }) => indented(`${SUBJECTS[subject]}: ${oneLine(why)}`)),
  )
}

const asBlocker = (found: Finding): string => `blocker${worded(found).slice(found.severity.length)}`

function stepText({ release, verdict, blockers, notChecked }: UpgradeStep, report: Report): string {
  const isSaidAbove = (why: string): boolean => report.notChecked.some((other) => other.why === why)
  const subjects = [...new Set(notChecked.map(({ subject, why }) => (isSaidAbove(why) ? SUBJECTS[subject] : why)))]
  return lines(
    `To ${release}: ${verdict === 'blocked' ? plural(blockers.length, 'blocker') : verdict}`,
    ...blockers.map(asBlocker).map(indented),
    subjects.length > 0 ? indented(`not checked: ${subjects.join('; ')}`) : '',
  )
}

function upgradeSection(report: Report): string {
  const { upgrade } = report
  if (!upgrade) return ''
  return upgrade.length > 0
    ? lines(...upgrade.map((step) => stepText(step, report)))
    : 'A patch release is never blocked.'
}

function summary(findings: Finding[], upgrade: UpgradeStep[] | undefined): string {
  const warnings = findings.filter(({ severity }) => severity === 'warning')
  const counts = [plural(findings.filter(isError).length, 'error'), plural(warnings.length, 'warning')]
  if (upgrade) counts.push(plural(upgrade.flatMap(({ blockers }) => blockers).length, 'blocker'))
  const unknown = upgrade?.filter(({ verdict }) => verdict === 'unknown') ?? []
  if (unknown.length > 0) counts.push(plural(unknown.length, 'unknown upgrade step'))
  return counts.join(', ')
}

/** The report for a terminal. A blocker is shown under its upgrade step, and not again as a finding. */
export function reportText(report: Report, { showsUse }: { showsUse: boolean }): string {
  const blockers = new Set(report.upgrade?.flatMap((step) => step.blockers.map(describe)))
  const findings = report.findings.filter((found) => !blockers.has(describe(found)))
  const sections = [
    poolSection(report),
    nodeSection(report),
    bootSourceSection(report),
    showsUse ? spec2Section(report) : '',
    findings.map(worded).join('\n'),
    basisSection(report),
    notCheckedSection(report),
    upgradeSection(report),
    lines(...reviewLines(report.change).map(oneLine)),
    summary(findings, report.upgrade),
  ]
  return sections.filter(Boolean).join('\n\n')
}
