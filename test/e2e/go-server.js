// Asks the Go server what the operator makes of Ignition configs: a JSON list in, and a JSON list out, with null for a
// config that it refuses. That server listens on every address, so run this in a network namespace of its own.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { certificate } from '../helpers/certificates.js'
import { BOOTSTRAP, directory, write } from '../helpers/files.js'
import { machineConfig, renderedPool } from '../helpers/manifests.js'
import { launch } from '../helpers/processes.js'
import { until } from '../helpers/wait.js'

const URL = 'http://127.0.0.1:22624'
const ADDED_BY_THE_SERVER = /^\/etc\/(kubernetes\/|machine-config-daemon\/|mcs-|ignition-machine-config)/

const { cert, key } = await certificate()
const base = directory({ 'machine-pools/master.yaml': renderedPool('master', 'probe'), cert, key }, BOOTSTRAP)
const flags = { 'server-basedir': '', 'bootstrap-kubeconfig': 'kubeconfig', 'cert': 'cert', 'key': 'key' }
const server = launch(process.argv[2], [
  'bootstrap',
  ...Object.entries(flags).map(([flag, name]) => `--${flag}=${join(base, name)}`),
])
await until(() => fetch(`${URL}/healthz`).catch(() => undefined))

async function conversionOf(config) {
  write(join(base, 'machine-configs/probe.yaml'), machineConfig('probe', undefined, config))
  const headers = { accept: 'application/vnd.coreos.ignition+json;version=3.5.0' }
  const response = await fetch(`${URL}/config/master`, { headers })
  if (!response.ok) return null
  const served = await response.json()
  served.storage.files = served.storage.files.filter(({ path }) => !ADDED_BY_THE_SERVER.test(path))
  return served
}

const conversions = []
for (const config of JSON.parse(readFileSync(0, 'utf8'))) conversions.push(await conversionOf(config))
await server.stop()
console.log(JSON.stringify(conversions))
