// A real etcd and kube-apiserver on loopback. It does not depend on tap.
import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { Agent } from 'node:https'
import { join } from 'node:path'
import { parseAllDocuments } from 'yaml'
import { certificate } from './certificates.js'
import { directory, write } from './files.js'
import {
  apiVersionOf,
  CUSTOM_KINDS,
  definitionOf,
  KINDS,
  MACHINE_NAMESPACE,
  NAMESPACE,
  OBSERVER_NAMESPACE,
  pathOf,
  REGISTRY_NAMESPACE,
  STOCK_RBAC,
} from './kubernetes-objects.js'
import { base64 } from './manifests.js'
import { freePort, launch } from './processes.js'
import { needs, program, ROOT } from './programs.js'
import { request, startServer } from './server.js'
import { until } from './wait.js'

export const KUBERNETES = ['etcd', 'kube-apiserver', 'kubectl']
export const API_SERVER_URL = 'https://api-int.example.test:6443'
const TEST_LIMIT_MS = 600_000
const NAMESPACES = [NAMESPACE, REGISTRY_NAMESPACE, MACHINE_NAMESPACE, OBSERVER_NAMESPACE]
const DATA_KINDS = [
  'ValidatingWebhookConfiguration',
  'Pod',
  'PodDisruptionBudget',
  'Node',
  'ConfigMap',
  'Secret',
  'Service',
]

const isNotFound = ({ status }) => status === 404

/** `stock` has the Go server's role, `ours` the one in deploy/, the next two those below it, and `nobody` none. */
const USERS = {
  admin: 'admin',
  stock: `system:serviceaccount:${NAMESPACE}:machine-config-server`,
  ours: `system:serviceaccount:${NAMESPACE}:machine-config-server-replacement`,
  observer: `system:serviceaccount:${OBSERVER_NAMESPACE}:machine-config-server-observer`,
  beside: `system:serviceaccount:${NAMESPACE}:machine-config-server-beside`,
  prometheus: 'system:serviceaccount:openshift-monitoring:prometheus-k8s',
  nobody: 'nobody',
}

export const documentsOf = (text) => parseAllDocuments(text).map((document) => document.toJS())

const SHIPPED = ['rbac', 'observe/rbac', 'beside/rbac', 'usage-record', 'cluster-operator/clusteroperator'].flatMap(
  (name) => documentsOf(readFileSync(join(ROOT, `deploy/${name}.yaml`), 'utf8')),
)

export const kubeconfigOf = (server, ca, token) => ({
  'apiVersion': 'v1',
  'kind': 'Config',
  'clusters': [{ name: 'test', cluster: { server, 'certificate-authority-data': base64(ca) } }],
  'users': [{ name: 'test', user: { token } }],
  'contexts': [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
  'current-context': 'test',
})

/** Calls as the admin. Objects need no apiVersion, and the namespace is the operator's unless one is named. */
function clientOf(url, ca, token) {
  const agent = new Agent({ ca, keepAlive: true, maxSockets: 16 })
  async function call(method, path, body) {
    const headers = {
      'authorization': `Bearer ${token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    }
    const answer = await request(`${url}${path}`, headers, { method, agent, body: body && JSON.stringify(body) })
    if (answer.status >= 300)
      throw Object.assign(new Error(`${method} ${path}: ${answer.text}`), { status: answer.status })
    return answer.headers['content-type'] === 'application/json' ? answer.json : answer.text
  }
  const patchStatus = (kind, name, status, namespace) =>
    call('PATCH', `${pathOf(kind, name, namespace)}/status`, { status })
  return {
    call,
    patchStatus,
    get: (kind, name, namespace) => call('GET', pathOf(kind, name, namespace)),
    patch: (kind, name, patch, namespace) => call('PATCH', pathOf(kind, name, namespace), patch),
    /** Without a name, every object of the kind. */
    remove: (kind, name, namespace) => call('DELETE', pathOf(kind, name, namespace)),
    /** Creates the object, or replaces it. */
    async apply(object) {
      const { kind, metadata } = object
      const body = { apiVersion: apiVersionOf(kind), ...object }
      await call('POST', pathOf(kind, undefined, metadata.namespace), body).catch((error) => {
        if (error.status !== 409) throw error
        return call('PUT', pathOf(kind, metadata.name, metadata.namespace), body)
      })
    },
    /** One after the other, each with its status. */
    async create(...objects) {
      for (const object of objects) {
        const { kind, metadata, status } = object
        await call('POST', pathOf(kind, undefined, metadata.namespace), { apiVersion: apiVersionOf(kind), ...object })
        if (status && KINDS[kind].status) await patchStatus(kind, metadata.name, status, metadata.namespace)
      }
    },
  }
}

/** Call `stop` when done. */
export async function startKubernetes() {
  const tls = await certificate()
  const tokens = Object.fromEntries(Object.keys(USERS).map((user) => [user, randomUUID()]))
  const home = directory({
    'accounts.key': generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
      type: 'sec1',
      format: 'pem',
    }),
    'tokens.csv': Object.entries(USERS)
      .map(([user, name]) => `${tokens[user]},${name},${user}${user === 'admin' ? ',system:masters' : ''}\n`)
      .join(''),
    'audit.json': {
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['ResponseStarted', 'ResponseComplete'],
      rules: [{ level: 'Metadata', users: Object.values(USERS) }],
    },
    'bootstrap-token/token': 'bootstrap-token',
    'bootstrap-token/ca.crt': 'the CA of the token\n',
  })
  const at = (name) => join(home, name)
  const [storage, peers, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ]
  const url = `https://127.0.0.1:${port}`
  const client = clientOf(url, tls.cert, tokens.admin)
  const kubeconfigs = Object.fromEntries(
    Object.keys(USERS).map((user) => [
      user,
      write(at(`${user}.kubeconfig`), kubeconfigOf(url, tls.cert, tokens[user])),
    ]),
  )

  const etcd = launch(program('etcd'), [
    '--data-dir',
    at('etcd'),
    '--unsafe-no-fsync',
    '--listen-client-urls',
    storage,
    '--advertise-client-urls',
    storage,
    '--listen-peer-urls',
    peers,
  ])
  let apiServer
  async function startApiServer() {
    apiServer = launch(program('kube-apiserver'), [
      `--etcd-servers=${storage}`,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--tls-cert-file=${tls.certFile}`,
      `--tls-private-key-file=${tls.keyFile}`,
      '--service-cluster-ip-range=127.1.0.0/24',
      '--authorization-mode=RBAC',
      `--token-auth-file=${at('tokens.csv')}`,
      `--audit-policy-file=${at('audit.json')}`,
      `--audit-log-path=${at('audit.log')}`,
      `--service-account-key-file=${at('accounts.key')}`,
      `--service-account-signing-key-file=${at('accounts.key')}`,
      '--service-account-issuer=https://kubernetes.default.svc',
    ])
    const ended = () => [etcd, apiServer].find(({ code }) => code !== undefined)
    await until(() => ended() ?? client.call('GET', '/readyz'), 'the API server to be ready', 120_000)
    if (ended()) throw new Error(`Kubernetes did not start: ${ended().stderr.slice(-2000)}`)
  }
  const defined = new Set()
  async function define(...kinds) {
    await client.create(...kinds.map(definitionOf))
    for (const kind of kinds) {
      await until(() => client.get(kind), `${kind} to be served`)
      defined.add(kind)
    }
  }
  async function undefine(kind) {
    const { name } = definitionOf(kind).metadata
    await client.remove('CustomResourceDefinition', name)
    await until(() => client.get('CustomResourceDefinition', name).then(() => false, isNotFound), `${kind} to be gone`)
    defined.delete(kind)
  }
  const auditEvents = () => readFileSync(at('audit.log'), 'utf8').split('\n').slice(0, -1)
  let earlierEvents = 0

  /** Removes what a test has left, and puts the shipped objects back. `kinds` are the custom kinds to have. */
  async function reset({ kinds = Object.keys(CUSTOM_KINDS) } = {}) {
    if (apiServer.code !== undefined) await startApiServer()
    for (const kind of [...DATA_KINDS, ...defined]) {
      for (const namespace of KINDS[kind].namespaced ? NAMESPACES : [undefined]) {
        await client.call('DELETE', `${pathOf(kind, undefined, namespace)}?gracePeriodSeconds=0`)
      }
    }
    for (const kind of defined) if (!kinds.includes(kind)) await undefine(kind)
    await define(...kinds.filter((kind) => !defined.has(kind)))
    for (const object of [...STOCK_RBAC, ...SHIPPED]) await client.apply(object)
    earlierEvents = auditEvents().length
  }
  /** The command line of a server that runs as this user. */
  const startArgs = (user) => [
    'start',
    `--kubeconfig=${kubeconfigs[user]}`,
    `--apiserver-url=${API_SERVER_URL}`,
    `--bootstrap-token-dir=${at('bootstrap-token')}`,
    ...tls.flags,
  ]

  await startApiServer()
  await client.create(...NAMESPACES.map((name) => ({ kind: 'Namespace', metadata: { name } })))
  await reset()

  return {
    ...client,
    url,
    tls,
    tokens,
    kubeconfigs,
    tokenDirectory: at('bootstrap-token'),
    define,
    reset,
    startArgs,
    /** Starts a server as this user for the length of a test, and waits until it is ready. */
    async serve(t, user, ...args) {
      const server = await startServer(t, [...startArgs(user), ...args])
      await server.ready()
      return server
    },
    /** The same for `observe`, under the role in deploy/observe. */
    async observe(t, args = [], options = {}) {
      const server = await startServer(t, ['observe', `--kubeconfig=${kubeconfigs.observer}`, args].flat(), options)
      await server.ready()
      return server
    },
    kubectl: (args, options) =>
      launch(program('kubectl'), [`--kubeconfig=${kubeconfigs.admin}`, `--cache-dir=${at('cache')}`, ...args], options)
        .ended,
    /** The audit events of a user's calls so far, with `verb`, `requestURI`, `userAgent` and `objectRef`. */
    callsOf: (user) =>
      auditEvents()
        .slice(earlierEvents)
        .map((line) => JSON.parse(line))
        .filter((event) => event.user.username === USERS[user]),
    killApiServer: () => apiServer.stop('SIGKILL'),
    startApiServer,
    stop: () => Promise.all([apiServer.stop('SIGKILL'), etcd.stop('SIGKILL')]),
  }
}

let shared

/** A tap test that begins with an empty cluster. The tests of one process take turns on one API server. */
export function testWithCluster(root, name, body, options) {
  root.setTimeout(TEST_LIMIT_MS)
  return root.test(name, { ...needs(...KUBERNETES), timeout: TEST_LIMIT_MS }, async (t) => {
    if (!shared) {
      shared = await startKubernetes()
      root.teardown(shared.stop)
    }
    await shared.reset(options)
    await body(t, shared)
  })
}
