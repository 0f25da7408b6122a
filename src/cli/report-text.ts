import { isError, type Finding } from '../core/finding.js'
import { plural } from '../core/wording.js'
import type { Hop, Report } from '../report/report.js'
import { ANSWERS } from '../report/wording.js'
import { table, worded } from './output.js'

const CELLS = { served: 'yes', refused: 'no', broken: 'broken', retired: 'off' }

const poolTable = ({ pools, capabilities }: Report): string =>
  table([
    ['POOL', ...capabilities.map(({ spec }) => spec.slice(0, -2))],
    ...pools.map(({ name, specs }) => [name, ...Object.values(specs).map((state) => CELLS[state])]),
  ])

function nodeTable({ pools }: Report): string | false {
  const rows = pools.flatMap(({ name, paused, nodes }) =>
    nodes
      ? [[name, paused ? 'yes' : 'no', nodes.total, nodes.updated, nodes.updating, nodes.degraded, nodes.held]]
      : [],
  )
  return rows.length > 0 && table([['POOL', 'PAUSED', 'NODES', 'UPDATED', 'UPDATING', 'DEGRADED', 'HELD'], ...rows])
}

function hopText({ release, blockers }: Hop): string {
  const lines = blockers.map((found) => `  ${worded(found).replace(/^\w+/, 'blocker').replace('\n', '\n  ')}`)
  return [`To ${release}: ${blockers.length > 0 ? plural(blockers.length, 'blocker') : 'clear'}`, ...lines].join('\n')
}

const upgradeText = (hops: Hop[], hasPolicy: boolean): string =>
  hops.length > 0
    ? [...(hasPolicy ? [] : ['No --policy is given, so nothing retires.']), ...hops.map(hopText)].join('\n')
    : 'A patch release is never blocked.'

const count = (findings: Finding[], severity: Finding['severity']): string =>
  plural(findings.filter((found) => found.severity === severity).length, severity)

/** The report for a terminal. */
export function reportText(report: Report, given: { record: boolean; policy: boolean }): string {
  const { findings, upgrade, spec2 } = report
  const blockers = new Set(upgrade?.flatMap((hop) => hop.blockers.map(({ message }) => message)))
  const others = findings.filter((found) => isError(found) || !blockers.has(found.message))
  const hasInputs = report.conditions.some(({ type, status }) => type === 'Available' && status === 'True')
  return [
    hasInputs
      ? report.pools.length > 0 && poolTable(report)
      : 'Pools and MachineConfigs are not checked: give --from or --kubeconfig for that.',
    nodeTable(report),
    given.record && `Can spec 2 be turned off? ${ANSWERS[spec2.answer]}: ${spec2.message}`,
    others.map(worded).join('\n'),
    upgrade && upgradeText(upgrade, given.policy),
    [
      count(others, 'error'),
      count(others, 'warning'),
      ...(upgrade ? [plural(upgrade.flatMap((hop) => hop.blockers).length, 'blocker')] : []),
    ].join(', '),
  ]
    .filter(Boolean)
    .join('\n\n')
}
