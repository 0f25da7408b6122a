// What a program written against a release can see. These functions took the lists in test/fixtures/release-*.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { node } from '../helpers/kubernetes-objects.js'
import {
  controllerConfig,
  GROUP,
  LUKS,
  machineConfig,
  renderedPool,
  textFile,
  withFiles,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import { until } from '../helpers/wait.js'

const COMMAND_IN_HELP = /^ {2}([a-z]+) /gm
const FLAG_IN_HELP = /^ {2}(?:(-\w), )?(--[\w-]+)/gm
const METRIC_TYPE = /^# TYPE (mcs_\w+ \w+)$/gm
const SAMPLE_WITH_LABELS = /^(mcs_\w+)\{(.*)\}/gm
const LABEL_NAME = /(\w+)="/g

const groupsOf = (text, pattern) => [...text.matchAll(pattern)].flatMap(([, ...groups]) => groups.filter(Boolean))
const sorted = (names) => [...new Set(names)].sort((a, b) => a.localeCompare(b))

/** Every field of a JSON value with its type, such as `pools[].name: string`. */
export function fieldsOf(value, path = '') {
  if (Array.isArray(value)) return sorted(value.flatMap((item) => fieldsOf(item, `${path}[]`)))
  if (typeof value !== 'object') return [`${path}: ${typeof value}`]
  return sorted(Object.entries(value).flatMap(([key, field]) => fieldsOf(field, path ? `${path}.${key}` : key)))
}

/** Each command by itself, and with each of its flags. */
export async function commandsAndFlags() {
  const overview = (await cli(['--help'])).stdout
  const found = groupsOf(overview, FLAG_IN_HELP)
  for (const command of groupsOf(overview, COMMAND_IN_HELP).filter((name) => name !== 'help')) {
    const flags = groupsOf((await cli([command, '--help'])).stdout, FLAG_IN_HELP)
    found.push(command, ...flags.map((flag) => `${command} ${flag}`))
  }
  return sorted(found)
}

export async function libraryExports() {
  const library = await import('machine-config-server')
  return sorted(Object.entries(library).map(([name, value]) => `${name}: ${typeof value}`))
}

export function alertNames() {
  const { groups } = parse(readFileSync(join(ROOT, 'deploy/alerts.yaml'), 'utf8'))
  return sorted(groups.flatMap(({ rules }) => rules.map(({ alert }) => alert)))
}

function metricsOf(scrape) {
  const labels = [...scrape.matchAll(SAMPLE_WITH_LABELS)].flatMap(([, metric, pairs]) =>
    groupsOf(pairs, LABEL_NAME).map((label) => `${metric}{${label}}`),
  )
  return sorted([...groupsOf(scrape, METRIC_TYPE), ...labels])
}

/** Gives a server one request of each kind, and returns the names in all that it then shows. */
export async function runningServer(t) {
  const inputs = directory({ 'luks.yaml': machineConfig('70-luks', 'infra', LUKS) }, EXAMPLES)
  const policy = file('policy.yaml', { retire: [{ serving: '2.x', in: '4.20' }, { machineConfigs: '2.0' }] })
  const server = await startServer(t, [
    'serve',
    inputs,
    `--policy=${policy}`,
    '--payload-version=4.20.3',
    `--state-dir=${directory()}`,
    `--token-file=${file('tokens', 'secret')}`,
    ...(await certificate()).flags,
  ])
  const token = { authorization: 'Bearer secret' }
  await server.get('/config/worker', { ...OLD_NODE, ...token })
  await server.get('/config/worker', { ...NEW_NODE, ...token })
  const refusal = await server.get('/config/infra', { ...OLD_NODE, ...token })
  await server.get('/config/worker', NEW_NODE)
  await until(() => server.log().filter(({ address }) => address).length >= 4)

  const events = server.log().filter(({ msg, address }) => address || msg === 'listening')
  const routes = [
    'insecure /healthz',
    'insecure /readyz',
    'metrics /healthz',
    'metrics /readyz',
    'metrics /metrics',
    'metrics /status',
  ]
  const answers = []
  for (const route of routes) {
    const [port, path] = route.split(' ')
    answers.push(`${route}: ${(await request(server.urls[port] + path, path === '/status' ? token : {})).status}`)
  }
  return {
    routes: answers,
    metrics: metricsOf(await server.metrics()),
    logFields: sorted(events.flatMap((line) => fieldsOf(line).map((field) => `${line.msg}: ${field}`))),
    statusFields: fieldsOf(await server.status(token)),
    problemFields: fieldsOf(refusal.json),
  }
}

/** The names that appear only in a cluster: those of nodes, holds and upgrades. */
export async function runningInCluster(t, cluster) {
  const hold = { [`${GROUP}/hold`]: JSON.stringify({ since: '2026-01-05T08:00:00Z', reason: 'busy' }) }
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-worker-1', undefined, withFiles(textFile('/etc/motd', 'hello'))),
    renderedPool('worker', 'rendered-worker-1'),
    node('worker-0', 'worker', 'rendered-worker-1', { annotations: hold, kubelet: 'v1.30.0' }),
  )
  const server = await cluster.serve(t, 'admin')
  await until(async () => (await server.status()).holds.length > 0)
  const checked = await cli([
    'check',
    `--kubeconfig=${cluster.kubeconfigs.admin}`,
    '--payload-version=4.20.3',
    '--to=4.21',
    '--json',
  ])
  return {
    clusterMetrics: metricsOf(await server.metrics()).filter((name) => name.includes('node')),
    clusterReportFields: fieldsOf(JSON.parse(checked.stdout)).filter((name) => /^(holds|pools|upgrade)/.test(name)),
  }
}
