import { styleText } from 'node:util'
import { describe, needsAttention, type Finding } from '../core/finding.js'
import { plural, some } from '../core/wording.js'
import type { Change, ContentsChange, FieldChange } from '../diff/changes.js'
import type { Comparison, HostDiff } from '../diff/compare.js'
import type { Disruption, Review } from '../diff/effect.js'
import type { FieldValue } from '../diff/fields.js'
import type { PoolDiff } from '../diff/pool.js'
import { oneLine, printableText } from './output.js'

type Style = 'bold' | 'red' | 'green' | 'cyan' | 'yellow'

interface Line {
  text: string
  style?: Style
}

const STYLE_OF_PREFIX: Record<string, Style> = { '-': 'red', '+': 'green', '@': 'cyan' }
const WHY_OMITTED: Record<Exclude<ContentsChange['omitted'], 'secret' | undefined>, string> = {
  'too-large': 'The contents differ, and are too large to show. Compare them with render --file.',
  'binary': 'The contents differ, and are not text.',
  'too-different': 'The contents differ in too many lines to show. Compare them with render --file.',
}

const WRITTEN_DIFFERENTLY =
  'no difference on a new node, but the operator would still update the nodes, ' +
  'because the rendered config is written differently.'

const diffLine = (text: string): Line => ({ text, style: STYLE_OF_PREFIX[text.charAt(0)] })
const notComparedLine = (reason: string): Line => ({ text: `Not compared: ${reason}.` })
const valueText = (value: FieldValue): string => (Array.isArray(value) ? value.join(' ') : String(value))

function fieldLines({ field, old, new: next, removed = old, added = next }: FieldChange): Line[] {
  const line = (sign: string, value: FieldValue | undefined): Line[] =>
    value === undefined || (Array.isArray(value) && value.length === 0)
      ? []
      : [diffLine(`${sign}${field}: ${valueText(value)}`)]
  return [...line('-', removed), ...line('+', added)]
}

function whyHidden({ shownWith, addedLines, removedLines }: ContentsChange): string {
  const counts = addedLines === undefined ? '' : `: ${plural(addedLines, 'line')} added, ${removedLines} removed`
  return `The contents differ${counts}. They may hold a secret, so only --show-${shownWith} shows them.`
}

function changeLines({ kind, name, change, fields, contents }: Change): Line[] {
  const lines: Line[] = [
    { text: '' },
    { text: `${kind} ${name}: ${change}`, style: 'bold' },
    ...fields.flatMap(fieldLines),
  ]
  if (contents?.omitted === 'secret') lines.push({ text: whyHidden(contents) })
  else if (contents?.omitted) lines.push({ text: WHY_OMITTED[contents.omitted] })
  if (!contents?.lines) return lines
  const header = [`--- ${change === 'added' ? '/dev/null' : name}`, `+++ ${change === 'removed' ? '/dev/null' : name}`]
  return [...lines, ...header.map((text): Line => ({ text, style: 'bold' })), ...contents.lines.map(diffLine)]
}

function paceText({ nodes, maxUnavailable }: Disruption): string {
  const pace = maxUnavailable === undefined || nodes === 1 ? '' : `, ${maxUnavailable} at a time`
  return (nodes === undefined ? 'every node of the pool' : plural(nodes, 'node')) + pace
}

const stepText = (step: string): string =>
  step === 'DaemonReload' ? 'reloads systemd' : step.replace(/^Re(load|start)\b/, 're$1s')

function actionText(disruption: Disruption): string {
  const { action, certain, drain, steps = [] } = disruption
  const nodes = paceText(disruption)
  if (action === 'reboot') return `${certain ? 'reboots' : 'may reboot'} ${nodes}${drain ? '' : ', without a drain'}`
  if (steps.length === 0) return `${drain ? 'drains' : 'updates'} ${nodes}, without a reboot`
  return `${steps.map(stepText).join(' and ')} on ${nodes}, ${drain ? 'with a drain but no reboot' : 'without a reboot or a drain'}`
}

/** What follows "The change", such as "reboots 40 nodes, 2 at a time, because of file /etc/motd." */
function disruptionText(disruption: Disruption): string {
  const { action, certain, causes, paused } = disruption
  if (action === 'none') return 'needs no reboot, drain or restart.'
  if (disruption.staysHealthy) return `is refused, and the pool stays as it is: ${some(causes, '; ')}.`
  if (action === 'refused') return `is refused, and the pool becomes Degraded: ${some(causes, '; ')}.`
  const why = certain ? `, because of ${some(causes)}` : `; only a cluster can tell the effect of ${some(causes)}`
  const limit = certain || action === 'reboot' ? '' : 'at most '
  return `${limit}${actionText(disruption)}${why}.${paused ? ' The pool is paused, so this waits until it is unpaused.' : ''}`
}

/** For several clusters: a table of the pools that the change touches, with its head. */
export function fleetRows(review: Review | undefined): string[][] {
  const touched = (review?.pools ?? []).filter(
    ({ cluster, disruption }) => cluster !== undefined && disruption.action !== 'none',
  )
  const rows = touched.map(({ cluster = '', pool, disruption }) => [
    cluster,
    pool,
    disruptionText(disruption).replace(/( on)? every node of the pool/, ''),
  ])
  return rows.length > 0 ? [['CLUSTER', 'POOL', 'THE CHANGE'], ...rows] : []
}

function verdictLines(review: Review): string[] {
  const { pools } = review
  if (pools.length > 0 && pools.every(({ cluster }) => cluster === undefined))
    return pools.map(({ pool, disruption }) => `Pool ${pool}: the change ${disruptionText(disruption)}`)
  if (fleetRows(review).length === 0) return ['The change needs no reboot, drain or restart.']
  return pools.some(({ disruption }) => disruption.action === 'none')
    ? ['No other pool needs a reboot, drain or restart.']
    : []
}

function olderLines(findings: Finding[] = []): string[] {
  const count = findings.filter(needsAttention).length
  return count > 0 ? [`The base has ${plural(count, 'older finding')} too. Without --base, check lists them.`] : []
}

/** What follows the table of a fleet, or stands in its place. */
export function reviewLines(review: Review | undefined): string[] {
  if (!review) return []
  return [
    ...verdictLines(review),
    ...review.notCompared.map((reason) => notComparedLine(reason).text),
    ...notReadLines(review.notRead),
    ...olderLines(review.olderFindings),
  ]
}

function notReadLines(objects: string[]): string[] {
  if (objects.length === 0) return []
  return [
    `The change has ${plural(objects.length, 'object')} that the Machine Config Operator does not read: ${some(objects, ', ', 3)}.`,
  ]
}

function disruptionLines({ disruption, updatesNodes }: PoolDiff): Line[] {
  if (!disruption || (disruption.action === 'none' && !updatesNodes)) return []
  return [{ text: `The change ${disruptionText(disruption)}`, style: 'bold' }]
}

function verdict({ onlyIn, changes, updatesNodes, objectsDiffer, disruption }: PoolDiff): string {
  if (onlyIn) return `only ${onlyIn.toUpperCase()} has it.`
  const count = plural(changes.length, 'difference')
  if (changes.length > 0) return updatesNodes ? `${count}. The operator would update the nodes.` : `${count}.`
  if (objectsDiffer) return 'objects differ that the operator renders for it.'
  if (updatesNodes) return WRITTEN_DIFFERENTLY
  return disruption?.certain === false ? 'no difference in its config.' : 'no difference.'
}

function headline(diff: PoolDiff): string {
  const scope = diff.pool === undefined ? 'The configs' : `Pool ${diff.pool}, in spec ${diff.spec}`
  return `${scope}: ${verdict(diff)}`
}

function poolLines(diff: PoolDiff): Line[] {
  return [
    { text: headline(diff), style: 'bold' },
    ...disruptionLines(diff),
    ...diff.notCompared.map(notComparedLine),
    ...(diff.refused ?? []).flatMap((found): Line[] => [
      { text: `warning: ${describe(found)}`, style: 'yellow' },
      { text: `  ${found.remedy}` },
    ]),
    ...diff.changes.flatMap(changeLines),
    ...(diff.changes.length > 0 ? [{ text: '' }] : []),
  ]
}

function hostLines({ host, changes }: HostDiff): Line[] {
  const count = changes.length > 0 ? `${plural(changes.length, 'difference')} at its first boot` : 'no difference'
  return [{ text: `Host ${host}: ${count}.`, style: 'bold' }, ...changes.flatMap(changeLines), { text: '' }]
}

const escaped = (text: string): string => printableText(oneLine(text))

/** `styleText` leaves out the colours unless standard output is a terminal that wants them. */
export function diffText({ pools, hosts, notCompared, notRead }: Comparison): string {
  const lines: Line[] = [
    ...pools.flatMap(poolLines),
    ...hosts.flatMap(hostLines),
    ...notCompared.map(notComparedLine),
    ...notReadLines(notRead).map((text) => ({ text })),
  ]
  const styled = ({ text, style }: Line): string =>
    style ? styleText(style, escaped(text), { stream: process.stdout }) : escaped(text)
  return `${lines.map(styled).join('\n').trimEnd()}\n`
}
