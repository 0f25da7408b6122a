import type { Report } from '../report/report.js'
import type { Metrics } from './metrics.js'

type Sample = [labels: string[], value: number]

const seconds = (time: string): number => Date.parse(time) / 1000

/** Samples with the same labels add up. */
const GAUGES: { name: string; help: string; labels: string[]; samples: (report: Report) => Sample[] }[] = [
  {
    name: 'mcs_condition',
    help: '1 for the status that each condition of the report has.',
    labels: ['type', 'status', 'reason'],
    samples: ({ conditions }) => conditions.map(({ type, status, reason }) => [[type, status, reason], 1]),
  },
  {
    name: 'mcs_findings',
    help: 'The findings of the report.',
    labels: ['code', 'level', 'pool'],
    samples: ({ findings }) => findings.map(({ code, severity, pool = '' }) => [[code, severity, pool], 1]),
  },
  {
    name: 'mcs_spec_enabled',
    help: '1 while a spec is served, 0 once it is retired.',
    labels: ['spec'],
    samples: ({ capabilities }) => capabilities.map(({ spec, state }) => [[spec], Number(state !== 'off')]),
  },
  {
    name: 'mcs_pool_spec_servable',
    help: "1 if a client that names this spec gets this pool's config.",
    labels: ['pool', 'spec'],
    samples: ({ pools }) =>
      pools.flatMap(({ name, specs }) =>
        Object.entries(specs).map(([spec, state]): Sample => [[name, spec], Number(state === 'served')]),
      ),
  },
  {
    name: 'mcs_spec_last_used_timestamp_seconds',
    help: 'When a request that named its spec was last served, by the usage record.',
    labels: ['pool', 'spec'],
    samples: ({ usage }) =>
      usage.entries.filter(({ named }) => named).map(({ pool, spec, last }) => [[pool, spec], seconds(last)]),
  },
  {
    name: 'mcs_spec2_machineconfigs',
    help: 'MachineConfigs that an admin wrote in spec 2.',
    labels: ['translatable'],
    samples: ({ spec2MachineConfigs }) =>
      [true, false].map((wanted) => [
        [String(wanted)],
        spec2MachineConfigs.filter(({ translatable }) => translatable === wanted).length,
      ]),
  },
  {
    name: 'mcs_boot_source',
    help: '1 for the verdict of each MachineSet, ControlPlaneMachineSet and BareMetalHost: ready, failing or unknown.',
    labels: ['kind', 'name', 'verdict'],
    samples: ({ bootSources }) => bootSources.map(({ kind, name, verdict }) => [[kind, name, verdict], 1]),
  },
  {
    name: 'mcs_boot_source_expiry_timestamp_seconds',
    help: 'When the first certificate that a boot source rests on expires.',
    labels: ['kind', 'name'],
    samples: ({ bootSources }) =>
      bootSources.flatMap(({ kind, name, expiresAt }): Sample[] =>
        expiresAt ? [[[kind, name], seconds(expiresAt)]] : [],
      ),
  },
  {
    name: 'mcs_pool_nodes',
    help: 'The nodes of a pool: total, updated, updating, degraded and held. Absent while nodes are Unknown.',
    labels: ['pool', 'state'],
    samples: ({ pools }) =>
      pools.flatMap(({ name, nodes }) =>
        Object.entries<number>({ ...nodes }).map(([state, count]): Sample => [[name, state], count]),
      ),
  },
  {
    name: 'mcs_stuck_nodes',
    help: 'The nodes that are Degraded or whose update has stalled, by cause. A cause in a pool itself counts at least 1.',
    labels: ['pool', 'cause'],
    samples: ({ stuck }) => stuck.map(({ pool = '', cause, nodes }) => [[pool, cause], Math.max(1, nodes.length)]),
  },
  {
    name: 'mcs_node_hold_start_timestamp_seconds',
    help: 'Since when a node has been held.',
    labels: ['node', 'pool'],
    samples: ({ holds }) =>
      holds.flatMap(({ node, pool = '', since }): Sample[] => (since ? [[[node, pool], seconds(since)]] : [])),
  },
]

/** Registers the gauges that present the report. Returns the function that sets them. */
export function reportMetrics(metrics: Metrics): (report: Report) => void {
  const gauges = GAUGES.map(({ name, help, labels, samples }) => ({
    gauge: metrics.gauge(name, help, labels),
    samples,
  }))
  return (report) => {
    for (const { gauge, samples } of gauges) {
      gauge.reset()
      for (const [labels, value] of samples(report)) gauge.labels(...labels).inc(value)
    }
  }
}
