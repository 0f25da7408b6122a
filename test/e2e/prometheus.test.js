import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { CODES } from '../../dist/src/core/codes.js'
import { certificate } from '../helpers/certificates.js'
import { EXAMPLES, file } from '../helpers/files.js'
import { freePort, launch } from '../helpers/processes.js'
import { needs, program, ROOT } from '../helpers/programs.js'
import { startPrometheus } from '../helpers/prometheus.js'
import { NEW_NODE, OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { CASES, UP } from './alert-cases.js'

const RULE_FILE = join(ROOT, 'deploy/alerts.yaml')
const ALERT_IN_CASE = /"alertname":"(\w+)"/g
const ALERT_IN_RUNBOOK = /^### (\w+)$/gm
const CODES_IN_RULE = /mcs_(?:findings|config_failures_total)\{[^}]*(?:code|reason)[=!]~?"([^"]+)"/g
const METRIC_IN_RULE = /(mcs_\w+)/g
const METRIC_IN_SCRAPE = /^# TYPE (mcs_\w+)/gm
const METRIC_IN_DOCS = /^\| `(mcs_\w+)`/gm

const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const rules = parse(read('deploy/alerts.yaml')).groups.flatMap((group) => group.rules)
const expressions = rules.map(({ expr }) => expr).join()
const sorted = (names) => [...new Set(names)].sort((a, b) => a.localeCompare(b))
const matches = (text, pattern) => sorted([...text.matchAll(pattern)].map(([, name]) => name))

async function promtool(t, args, input) {
  const { code, stdout, stderr } = await launch(program('promtool'), args, { input }).ended
  t.equal(code, 0, `promtool ${args[0]} ${args[1]}`, { stdout, stderr })
}

function selectorOf(labels) {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${value}"`)
  return `{${pairs.join()}}`
}

const unitTestOf = ({ name, series, firing }) => ({
  name,
  interval: '1m',
  input_series: Object.entries({ [UP]: '1x120', ...series }).map(([labels, values]) => ({ series: labels, values })),
  promql_expr_test: Object.entries(firing).map(([time, alerts]) => ({
    expr: 'sum without (alertstate) (ALERTS{alertstate="firing"})',
    eval_time: time,
    exp_samples: alerts.map((labels) => ({ labels: selectorOf(labels), value: 1 })),
  })),
})

t.test('the PrometheusRule is what the script makes of the rule file', async (t) => {
  const { stdout } = await launch(process.execPath, [join(ROOT, 'scripts/prometheusrule.js')]).ended
  t.equal(read('deploy/rules/prometheusrule.yaml'), stdout)
})

t.test('the rules pass their unit tests', needs('promtool'), async (t) => {
  const tests = file('tests.yaml', { rule_files: [RULE_FILE], evaluation_interval: '1m', tests: CASES.map(unitTestOf) })
  await promtool(t, ['check', 'rules', RULE_FILE])
  await promtool(t, ['test', 'rules', tests])
})

t.test('rules, their tests and the runbook name the same alerts', async (t) => {
  const names = sorted(rules.map(({ alert }) => alert))
  t.strictSame(matches(JSON.stringify(CASES), ALERT_IN_CASE), names)
  t.strictSame(matches(read('docs/runbook.md'), ALERT_IN_RUNBOOK), names)
  for (const { alert, annotations } of rules) t.equal(annotations.runbook, `docs/runbook.md#${alert.toLowerCase()}`)
})

t.test('every code that a rule names exists', async (t) => {
  const codes = matches(expressions, CODES_IN_RULE).flatMap((choice) => choice.split('|'))
  t.ok(codes.length > 0)
  for (const code of codes) t.ok(code in CODES, code)
})

t.test('the metrics', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, ...(await certificate()).flags])
  for (const headers of [OLD_NODE, NEW_NODE, {}]) {
    for (const pool of ['worker', 'none']) await server.get(`/config/${pool}`, headers)
  }
  const text = await server.metrics()
  const names = matches(text, METRIC_IN_SCRAPE)
  const missing = matches(expressions, METRIC_IN_RULE).filter((name) => !names.includes(name))
  t.strictSame(missing, [], 'hold all that the rules use')
  t.strictSame(matches(read('docs/metrics.md'), METRIC_IN_DOCS), names, 'are the ones that the docs list')
  await t.test('follow Prometheus naming', needs('promtool'), (t) => promtool(t, ['check', 'metrics'], text))
})

t.test(
  'Prometheus fires for one request before its first scrape, and across a restart',
  needs('prometheus'),
  async (t) => {
    const metricsPort = await freePort()
    const start = (...flags) => startServer(t, ['serve', EXAMPLES, `--metrics-port=${metricsPort}`, ...flags])
    const first = await start()
    await first.get('/config/worker', OLD_NODE)
    await first.get('/config/master', NEW_NODE)
    await first.get('/config/infra')

    const api = await startPrometheus(t, metricsPort, [RULE_FILE])
    async function firing() {
      const alerts = (await api('alerts')).alerts.filter(({ state }) => state === 'firing')
      return alerts.sort((a, b) => a.labels.pool.localeCompare(b.labels.pool))
    }
    const identities = (alerts) => alerts.map(({ labels, activeAt }) => ({ labels, activeAt }))

    await until(async () => (await firing()).length >= 2)
    const before = await firing()
    t.strictSame(
      before.map(({ labels }) => labels),
      [
        { alertname: 'MCSIgnitionSpec2Fallback', severity: 'info', pool: 'infra' },
        { alertname: 'MCSIgnitionSpec2Requested', severity: 'warning', pool: 'worker' },
      ],
    )
    t.equal(before[1].annotations.summary, 'A node asked for pool worker in Ignition spec 2.')

    await first.stop()
    const second = await start('--policy', file('policy.yaml', { retire: [{ serving: '2.x' }] }))
    t.equal((await second.get('/config/master', OLD_NODE)).status, 503)
    await until(async () => (await firing()).length === 3)
    const [infra, master, worker] = await firing()
    t.strictSame(identities([infra, worker]), identities(before), 'they never stopped firing')
    t.strictSame(
      master.labels,
      { alertname: 'MCSIgnitionSpec2Requested', severity: 'warning', pool: 'master' },
      'a request for a retired spec fires too',
    )
  },
)
