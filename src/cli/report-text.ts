import { titlesOf } from '../cluster/boot-sources.js'
import { isError, needsAttention, type Finding } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import { isSpec2 } from '../core/versions.js'
import { minuteOf, plural, some, withoutPatch } from '../core/wording.js'
import {
  findingsBesideSteps,
  type NotChecked,
  type Report,
  type SpecState,
  type UpgradeStep,
} from '../report/report.js'
import { ANSWERS, SUBJECTS } from '../report/wording.js'
import { fleetRows, reviewLines } from './diff-text.js'
import { oneLine, table, worded } from './output.js'

// The report for a terminal: the verdict, then what needs action, and then one line for each thing that is fine.

const CELLS: Record<SpecState, string> = { served: 'yes', refused: 'no', broken: 'broken', retired: 'off' }

const lines = (...texts: string[]): string => texts.filter(Boolean).join('\n')
const indented = (text: string): string => `  ${text.replaceAll('\n', '\n  ')}`

function clusterSection({ clusters, bareConfigs = 0 }: Report): string {
  if (clusters?.length === 0 && bareConfigs === 0) return 'No machine configuration was found that can be checked.'
  return lines(
    clusters && clusters.length > 1 ? `${clusters.length} clusters were judged apart: ${some(clusters, ', ', 3)}.` : '',
    bareConfigs > 0 ? `Each bare Ignition config was judged as one machine (${bareConfigs}).` : '',
  )
}

function poolSection({ pools, capabilities, assumedPools }: Report, isVerbose: boolean): string {
  if (pools.length === 0) return ''
  const isServed = pools.every(({ specs }) => Object.values(specs).every((state) => state === 'served'))
  if (isServed && !isVerbose) return `Every spec can be served to ${some(pools.map(({ name }) => name))}.`
  const header = ['POOL', ...capabilities.map(({ spec }) => withoutPatch(spec))]
  const rows = pools.map(({ name, specs }) => [name, ...Object.values(specs).map((state) => CELLS[state])])
  const assumed = isVerbose ? assumedPools.map((name) => `Assumed, since every cluster has it: pool ${name}.`) : []
  return lines(table([header, ...rows]), ...assumed)
}

function nodeSection({ pools }: Report, isVerbose: boolean): string {
  const counted = pools.flatMap(({ nodes, ...pool }) => (nodes ? [{ ...pool, ...nodes }] : []))
  const shown = counted.filter(({ paused, total, updated, held }) => isVerbose || paused || held > 0 || updated < total)
  const all = counted.reduce((sum, { total }) => sum + total, 0)
  if (shown.length === 0) return all > 0 ? `Every node runs its pool's config (${plural(all, 'node')}).` : ''
  const header = ['POOL', 'PAUSED', 'NODES', 'UPDATED', 'UPDATING', 'DEGRADED', 'HELD']
  return table([
    header,
    ...shown.map((pool) => [
      pool.name,
      pool.paused ? 'yes' : 'no',
      pool.total,
      pool.updated,
      pool.updating,
      pool.degraded,
      pool.held,
    ]),
  ])
}

function bootSourceSection({ bootSources, findings }: Report, isVerbose: boolean): string {
  const isReady = bootSources.length > 0 && bootSources.every(({ verdict }) => verdict === 'ready')
  if (isReady && !isVerbose) return `A new machine of ${titlesOf(bootSources)} would join.`
  // The findings say why a source fails, or why its pointer config cannot be read.
  const shown = bootSources.filter(({ verdict, spec }) => isVerbose || (verdict === 'unknown' && spec !== undefined))
  const groups = [...groupBy(shown, ({ verdict, reason, remedy }) => [verdict, reason, remedy].join()).values()]
  const texts = groups.flatMap((group) =>
    group.slice(0, 1).map(({ verdict, reason, remedy }) => {
      const standsWithFinding = findings.some((found) => found.remedy === remedy)
      const advice = remedy && !standsWithFinding ? indented(remedy) : ''
      return indented(lines(`${verdict}: ${titlesOf(group)}: ${oneLine(reason)}`, advice))
    }),
  )
  return texts.length > 0 ? lines('Would a new machine join?', ...texts) : ''
}

function concernsSpec2({ usage, bootSources, capabilities, spec2 }: Report): boolean {
  const isUsed = [...usage.entries.filter(({ named }) => named), ...usage.refused, ...bootSources].some(
    ({ spec = '' }) => isSpec2(spec),
  )
  const isRetiring = capabilities.some(({ spec, state, retiresIn }) => isSpec2(spec) && (state !== 'on' || retiresIn))
  return isUsed || isRetiring || spec2.answer === 'no'
}

function spec2Section(report: Report, isVerbose: boolean): string {
  const { spec2, origin, usage } = report
  // A repository alone shows nothing of who uses spec 2.
  const showsUse = origin !== 'repository' || usage.watchedSince !== undefined || usage.fault !== undefined
  if (!isVerbose && !(showsUse && concernsSpec2(report))) {
    return spec2.answer === 'yes' ? `Can spec 2 be turned off? ${ANSWERS.yes}: ${oneLine(spec2.message)}` : ''
  }
  return lines(
    `Can spec 2 be turned off? ${ANSWERS[spec2.answer]}: ${oneLine(spec2.message)}`,
    indented(spec2.nextStep),
  )
}

function basisSection({ takenAt, release, upgradingTo, policySource, notChecked }: Report, isVerbose: boolean): string {
  const upgrading = upgradingTo ? `, with an upgrade to ${upgradingTo} under way` : ''
  const isPolicyKnown = notChecked.every(({ subject }) => subject !== 'policy')
  const noPolicy = isPolicyKnown && isVerbose ? 'No --policy is given and none was found, so nothing retires.' : ''
  return lines(
    takenAt ? `This report is for ${minuteOf(Date.parse(takenAt))}, when the must-gather was taken.` : '',
    release ? `The running release is ${release}${upgrading}.` : '',
    policySource ? `The policy is that of ${policySource}.` : noPolicy,
  )
}

const reasonText = ({ subject, why }: NotChecked): string => `${SUBJECTS[subject]}: ${oneLine(why)}`

/** A step gives the reasons that it depends on, and most others are only the nature of the inputs. */
function notCheckedSection({ notChecked, upgrade }: Report, isVerbose: boolean): string {
  if (notChecked.length === 0) return ''
  if (isVerbose) return lines('Not checked:', ...notChecked.map(reasonText).map(indented))
  const subjects = new Set(
    notChecked.map(({ subject }) => SUBJECTS[subject].replace(/^(?!Machine)./, (first) => first.toLowerCase())),
  )
  const ofPolicy = upgrade ? [] : notChecked.filter(({ subject }) => subject === 'policy')
  return lines(
    `Not checked (--verbose says why): ${[...subjects].join('; ')}.`,
    ...ofPolicy.map(reasonText).map(indented),
  )
}

const asBlocker = (found: Finding): string => `blocker${worded(found).slice(found.severity.length)}`

/** A reason is given once, under the first step that depends on it. */
function stepText(
  { release, verdict, blockers, notChecked }: UpgradeStep,
  index: number,
  steps: UpgradeStep[],
): string {
  const given = new Set(steps.slice(0, index).flatMap((step) => step.notChecked.map(({ why }) => why)))
  const reasons = notChecked.filter(({ why }) => !given.has(why))
  return lines(
    `To ${release}: ${verdict === 'blocked' ? plural(blockers.length, 'blocker') : verdict}`,
    ...blockers.map(asBlocker).map(indented),
    ...reasons.map((reason) => indented(`not checked: ${reasonText(reason)}`)),
    reasons.length < notChecked.length ? indented('not checked: as above') : '',
  )
}

function upgradeSection({ upgrade }: Report): string {
  if (!upgrade) return ''
  return upgrade.length > 0 ? lines(...upgrade.map(stepText)) : 'A patch release is never blocked.'
}

function summary(findings: Finding[], upgrade: UpgradeStep[] | undefined): string {
  const warnings = findings.filter(({ severity }) => severity === 'warning')
  const counts = [plural(findings.filter(isError).length, 'error'), plural(warnings.length, 'warning')]
  if (upgrade) counts.push(plural(upgrade.flatMap(({ blockers }) => blockers).length, 'blocker'))
  const unknown = upgrade?.filter(({ verdict }) => verdict === 'unknown') ?? []
  if (unknown.length > 0) counts.push(plural(unknown.length, 'unknown upgrade step'))
  return counts.join(', ')
}

/** These notes tell how the translator works, and ask for no action. */
const isAboutTranslation = ({ severity, code }: Finding): boolean => severity === 'note' && code === 'depends-on-image'

function verdictSection(report: Report, findings: Finding[], hasFailed: boolean): string {
  const asked = lines(
    upgradeSection(report),
    table(fleetRows(report.change)),
    ...reviewLines(report.change).map(oneLine),
  )
  if (asked) return asked
  if (hasFailed) return 'The check failed.'
  return findings.some(needsAttention) ? 'The check passed, with warnings.' : 'The check passed.'
}

/** A blocker is shown under its upgrade step, and not again as a finding. */
export function reportText(report: Report, hasFailed: boolean, isVerbose: boolean): string {
  const findings = findingsBesideSteps(report)
  const shown = findings.filter((found) => isVerbose || concernsSpec2(report) || !isAboutTranslation(found))
  const state = [
    clusterSection,
    poolSection,
    nodeSection,
    bootSourceSection,
    spec2Section,
    basisSection,
    notCheckedSection,
  ]
  const sections = [
    verdictSection(report, findings, hasFailed),
    shown.map(worded).join('\n'),
    lines(...state.map((section) => section(report, isVerbose))),
    summary(findings, report.upgrade),
  ]
  return sections.filter(Boolean).join('\n\n')
}
