import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { CODES } from '../../dist/src/core/codes/index.js'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { freePort, launch } from '../helpers/processes.js'
import { needs, program, ROOT } from '../helpers/programs.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { CASES, UP } from './alert-cases.js'

const RULE_FILE = join(ROOT, 'deploy/alerts.yaml')
const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const rules = parse(read('deploy/alerts.yaml')).groups.flatMap((group) => group.rules)
const matches = (text, pattern) =>
  [...new Set([...text.matchAll(pattern)].map((match) => match[1]))].sort((a, b) => a.localeCompare(b))

async function promtool(t, args, input) {
  const { code, stdout, stderr } = await launch(program('promtool'), args, { input }).ended
  t.equal(code, 0, `promtool ${args[0]} ${args[1]}`, { stdout, stderr })
}

t.test('the PrometheusRule is what the script makes of the rule file', async (t) => {
  t.equal(
    read('deploy/prometheusrule.yaml'),
    (await launch(process.execPath, [join(ROOT, 'scripts/prometheusrule.js')]).ended).stdout,
  )
})

t.test('the rules pass their unit tests', needs('promtool'), async (t) => {
  const selector = (labels) =>
    `{${Object.entries(labels)
      .map(([name, value]) => `${name}="${value}"`)
      .join()}}`
  const tests = CASES.map(({ name, series, firing }) => ({
    name,
    interval: '1m',
    input_series: Object.entries({ [UP]: '1x120', ...series }).map(([labels, values]) => ({ series: labels, values })),
    promql_expr_test: Object.entries(firing).map(([time, alerts]) => ({
      expr: 'sum without (alertstate) (ALERTS{alertstate="firing"})',
      eval_time: time,
      exp_samples: alerts.map((labels) => ({ labels: selector(labels), value: 1 })),
    })),
  }))
  await promtool(t, ['check', 'rules', RULE_FILE])
  await promtool(t, [
    'test',
    'rules',
    file('tests.yaml', { rule_files: [RULE_FILE], evaluation_interval: '1m', tests }),
  ])
})

t.test('rules, their tests and the runbook name the same alerts', async (t) => {
  const names = matches(rules.map(({ alert }) => alert).join(), /(\w+)/g)
  t.same(matches(JSON.stringify(CASES), /"alertname":"(\w+)"/g), names)
  t.same(matches(read('docs/runbook.md'), /^### (\w+)$/gm), names)
  t.same(
    rules.map(({ annotations }) => annotations.runbook),
    rules.map(({ alert }) => `docs/runbook.md#${alert.toLowerCase()}`),
  )
  const codes = matches(rules.map(({ expr }) => expr).join(), /(?:code|reason)[=!]~?"([^"]+)"/g).flatMap((choice) =>
    choice.split('|'),
  )
  t.same(
    codes.filter((code) => !(code in CODES)),
    [],
    'every code that a rule names exists',
  )
})

t.test('the metrics', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, ...(await certificate()).flags])
  for (const headers of [OLD_NODE, NEW_NODE, {}])
    for (const pool of ['worker', 'none']) await server.get(`/config/${pool}`, headers)
  const text = await server.metrics()
  const names = matches(text, /^# TYPE (mcs_\w+)/gm)
  t.same(
    matches(rules.map(({ expr }) => expr).join(), /(mcs_\w+)/g).filter((name) => !names.includes(name)),
    [],
    'hold all that the rules use',
  )
  t.same(matches(read('docs/metrics.md'), /^\| `(mcs_\w+)`/gm), names, 'are the ones that the docs list')
  await t.test('follow Prometheus naming', needs('promtool'), (t) => promtool(t, ['check', 'metrics'], text))
})

t.test(
  'a real Prometheus fires for one request before its first scrape, and across a restart',
  needs('prometheus'),
  async (t) => {
    const [metricsPort, port] = [await freePort(), await freePort()]
    const start = (...flags) => startServer(t, ['serve', EXAMPLES, `--metrics-port=${metricsPort}`, ...flags])
    const first = await start()
    await first.get('/config/worker', OLD_NODE)
    await first.get('/config/master', NEW_NODE)
    await first.get('/config/infra')

    const config = file('prometheus.yaml', {
      global: { scrape_interval: '250ms', evaluation_interval: '250ms' },
      rule_files: [RULE_FILE],
      scrape_configs: [{ job_name: 'any-name', static_configs: [{ targets: [`127.0.0.1:${metricsPort}`] }] }],
    })
    const prometheus = launch(program('prometheus'), [
      `--config.file=${config}`,
      `--storage.tsdb.path=${directory()}`,
      `--web.listen-address=127.0.0.1:${port}`,
    ])
    t.teardown(() => prometheus.stop('SIGKILL'))
    const api = async (path) => (await request(`http://127.0.0.1:${port}/api/v1/${path}`)).json.data
    const firing = async () =>
      (await api('alerts')).alerts
        .filter(({ state }) => state === 'firing')
        .sort((a, b) => a.labels.pool.localeCompare(b.labels.pool))
    const identities = (alerts) => alerts.map(({ labels, activeAt }) => ({ labels, activeAt }))

    await until(async () => (await firing()).length >= 2)
    const before = await firing()
    t.same(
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
    t.same(identities([infra, worker]), identities(before), 'they never stopped firing')
    t.same(
      master.labels,
      { alertname: 'MCSIgnitionSpec2Requested', severity: 'warning', pool: 'master' },
      'a request for a retired spec fires too',
    )
  },
)
