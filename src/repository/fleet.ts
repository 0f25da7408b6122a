// One report for all the clusters of a repository.
import { finding, worstFirst, type Finding } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import type { Review } from '../diff/effect.js'
import type { Condition, PoolReport, Report, SpecState, UpgradeStep } from '../report/report.js'

export interface ClusterReport {
  name: string
  report: Report
}

export type Approval = 'reboot' | 'drain'

const WORST_STATE_FIRST: SpecState[] = ['broken', 'refused', 'retired', 'served']
const WORST_VERDICT_FIRST: UpgradeStep['verdict'][] = ['blocked', 'unknown', 'clear']
const OUTSIDE_KUSTOMIZE = 'the other manifests'

const unique = <Item>(items: Item[]): Item[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()]

/** A finding in a shared file stands once, and names its clusters. */
function onceEach(clusters: ClusterReport[], findingsOf: (report: Report) => Finding[]): Finding[] {
  const all = clusters.flatMap(({ name, report }) => findingsOf(report).map((found) => ({ name, found })))
  const same = groupBy(all, ({ found: { code, file, line, object, message } }) =>
    JSON.stringify([code, file, line, object, message]),
  )
  return [...same.values()].flatMap((group) => {
    const names = [...new Set(group.map(({ name }) => name))].filter(Boolean)
    return group.slice(0, 1).map(({ found }) => (names.length > 0 ? { ...found, clusters: names } : found))
  })
}

function worstPools(pools: PoolReport[]): PoolReport[] {
  return [...groupBy(pools, ({ name }) => name)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, same]) => {
      const worstAt = (spec: string): SpecState =>
        WORST_STATE_FIRST.find((state) => same.some(({ specs }) => specs[spec] === state)) ?? 'served'
      const specs = Object.fromEntries(Object.keys(same[0]?.specs ?? {}).map((spec) => [spec, worstAt(spec)]))
      return { name, paused: same.some(({ paused }) => paused), specs }
    })
}

const isTrouble = ({ type, status }: Condition): boolean =>
  status === (['Available', 'Upgradeable', 'NodesUpdated'].includes(type) ? 'False' : 'True')

function worstSteps(clusters: ClusterReport[], steps: UpgradeStep[]): UpgradeStep[] {
  return steps.map(({ release }, index) => {
    const same = clusters.flatMap(({ report }) => report.upgrade?.[index] ?? [])
    return {
      release,
      verdict: WORST_VERDICT_FIRST.find((verdict) => same.some((step) => step.verdict === verdict)) ?? 'unknown',
      blockers: onceEach(clusters, ({ upgrade }) => upgrade?.[index]?.blockers ?? []),
      notChecked: unique(same.flatMap(({ notChecked }) => notChecked)),
    }
  })
}

function joinedReviews(clusters: ClusterReport[]): Review {
  const reviews = clusters.flatMap(({ report }) => report.change ?? [])
  return {
    pools: clusters.flatMap(({ name, report }) =>
      (report.change?.pools ?? []).map((pool) => ({ cluster: name || OUTSIDE_KUSTOMIZE, ...pool })),
    ),
    notCompared: unique(reviews.flatMap(({ notCompared }) => notCompared)),
    notRead: unique(reviews.flatMap(({ notRead }) => notRead)),
    olderFindings: unique(reviews.flatMap(({ olderFindings = [] }) => olderFindings)),
  }
}

export function fleetReport(clusters: ClusterReport[]): Report {
  // It gives what all reports have in common, such as the release and the policy.
  const { report: first } = clusters[0] as ClusterReport
  const named = clusters.filter(({ report }) => report.pools.length + (report.change?.pools.length ?? 0) > 0)
  const [only, another] = named
  const all = <Item>(listOf: (report: Report) => Item[]): Item[] =>
    unique(clusters.flatMap(({ report }) => listOf(report)))
  const judged = another ? clusters : clusters.map((cluster) => ({ ...cluster, name: '' }))
  const change = first.change && joinedReviews(clusters)
  return {
    ...first,
    clusters: named.map(({ name }) => name || OUTSIDE_KUSTOMIZE),
    assumedPools: all(({ assumedPools }) => assumedPools),
    conditions: first.conditions.map(
      (own) => all(({ conditions }) => conditions).find((other) => other.type === own.type && isTrouble(other)) ?? own,
    ),
    spec2: clusters.find(({ report }) => report.spec2.answer === 'no')?.report.spec2 ?? first.spec2,
    blockers: onceEach(judged, ({ blockers }) => blockers),
    notChecked: unique((only ? named : clusters).flatMap(({ report }) => report.notChecked)),
    pools: another ? worstPools(all(({ pools }) => pools)) : (only?.report.pools ?? []),
    spec2MachineConfigs: all(({ spec2MachineConfigs }) => spec2MachineConfigs),
    machineSets: all(({ machineSets }) => machineSets),
    bootSources: all(({ bootSources }) => bootSources),
    findings: onceEach(judged, ({ findings }) => findings).sort(worstFirst),
    upgrade: first.upgrade && worstSteps(judged, first.upgrade),
    change:
      change && (another ? change : { ...change, pools: change.pools.map(({ cluster: _cluster, ...pool }) => pool) }),
  }
}

/** With --fail-on, each pool that the change may disrupt so much is an error. */
export function withApprovalErrors(report: Report, approval: Approval | undefined): Report {
  const disrupted = (report.change?.pools ?? []).filter(
    ({ disruption: { action, drain } }) => approval && (action === 'reboot' || (approval === 'drain' && drain)),
  )
  const errors = disrupted.map(({ cluster, pool, disruption: { action, certain } }): Finding => {
    const verb = action === 'reboot' ? 'reboot' : 'drain'
    const message = `the change ${certain ? `${verb}s` : `may ${verb}`} pool ${pool}${cluster ? ` of ${cluster}` : ''}`
    return { ...finding('error', 'needs-approval', message), rule: 'needs-approval', pool }
  })
  return { ...report, findings: [...errors, ...report.findings] }
}
