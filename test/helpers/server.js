import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { inProcess, launch, MAIN } from './processes.js'
import { until } from './wait.js'

export const TYPE = 'application/vnd.coreos.ignition+json'
export const accepting = (version) => ({ accept: `${TYPE};version=${version}, */*;q=0.1` })
export const OLD_NODE = {
  'accept': `${TYPE}; version=2.2.0, ${TYPE}; version=1; q=0.5, */*; q=0.1`,
  'user-agent': 'Ignition/0.33.0',
}
export const NEW_NODE = { ...accepting('3.4.0'), 'user-agent': 'Ignition/2.16.2' }

/** A probe does not check the certificate. */
export const AS_KUBELET = { rejectUnauthorized: false }

const WITHOUT_CONFIG_PORTS = ['--bind-address=127.0.0.1', '--metrics-port=0']
export const LOOPBACK = [...WITHOUT_CONFIG_PORTS, '--secure-port=0', '--insecure-port=0']

const flagOf = (word) => word.split('=')[0]

/** Adds the defaults, each written as `--flag=value`, whose flag `args` does not have. */
export const withDefaults = (defaults, args) => [
  ...defaults.filter((word) => !args.map(String).map(flagOf).includes(flagOf(word))),
  ...args,
]

export const bootstrapArgs = (base, tls) => [
  'bootstrap',
  '--server-basedir',
  base,
  '--bootstrap-kubeconfig',
  join(base, 'kubeconfig'),
  ...tls.flags,
]

/** Sends only the headers that it is given. */
export async function request(url, headers = {}, { body, ...options } = {}) {
  const [response] = await once(
    (url.startsWith('https') ? https : http).request(url, { headers, agent: false, ...options }).end(body),
    'response',
  )
  const bytes = await buffer(response)
  return {
    status: response.statusCode,
    headers: response.headers,
    bytes,
    text: bytes.toString(),
    get json() {
      return JSON.parse(bytes)
    },
  }
}

const END_OF_NAME = /[{ ]/
const valueOfSample = (line) => Number(line.split(' ').at(-1))

/** The sum of a metric's samples that have these labels, or undefined if there are none. */
export function sample(text, name, labels = {}) {
  const pairs = Object.entries(labels).map(([key, value]) => new RegExp(`[{,]${key}="${value}"`))
  const isWanted = (line) => line.split(END_OF_NAME)[0] === name && pairs.every((pair) => pair.test(line))
  const values = text.split('\n').filter(isWanted).map(valueOfSample)
  return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined
}

function launchServer(args, { through = [], ...options }) {
  const [program, ...words] = [...through, process.execPath, MAIN, ...args]
  return launch(program, words, options)
}

/**
 * Starts a serving command on free loopback ports, and stops it with the test. A port in `args` wins.
 *
 * It runs in the test's process unless an option is given. `ownProcess` is for a test that kills the server, or that
 * blocks while a client runs. `through` is a command that runs the server, such as a shell that sets a limit first.
 */
export async function startServer(t, [command, ...given], options = {}) {
  const ports = command === 'observe' ? WITHOUT_CONFIG_PORTS : LOOPBACK
  const args = [command, ...withDefaults(ports, given)]
  const hasProcess = Object.keys(options).length > 0
  const server = hasProcess ? launchServer(args, options) : (await inProcess()).startInProcess(args)
  t.teardown(() => server.stop(hasProcess ? 'SIGKILL' : 'SIGTERM'))
  server.log = () =>
    server.stderr
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line))
  const urls = await until(
    () => server.log().find(({ msg }) => msg === 'listening') ?? server.code !== undefined,
    'the server to listen',
  )
  if (urls === true) throw new Error(`the server ended: ${server.stderr}`)
  server.urls = urls
  server.logged = (message) => server.log().filter(({ msg }) => msg === message)
  server.get = (path, headers, more) => request(`${urls.insecure}${path}`, headers, more)
  server.metrics = async () => (await request(`${urls.metrics}/metrics`)).text
  server.metric = async (name, labels) => sample(await server.metrics(), name, labels)
  server.status = async (headers) => (await request(`${urls.metrics}/status`, headers)).json
  server.condition = async (type) => (await server.status()).conditions.find((condition) => condition.type === type)
  server.ready = () =>
    until(
      async () => (await request(`${urls.insecure ?? urls.metrics}/readyz`, {}, AS_KUBELET)).status === 200,
      'the server to be ready',
    )
  /** Asks until `accepts` takes the answer, and returns that answer. */
  server.until = (path, headers, accepts) =>
    until(async () => {
      const answer = await server.get(path, headers)
      return accepts(answer) && answer
    }, `${path}: ${accepts.toString()}`)
  return server
}
