import { BASE, checkDump, LOGS, textOf, worker, workerPool } from '../cli/dumps.js'
import { authority, pointer, serving, signingRequest } from '../helpers/authority.js'
import { directory } from '../helpers/files.js'
import { mustGather, yamlOf } from '../helpers/inputs.js'
import { machine, MACHINE_NAMESPACE, NAMESPACE, userDataSecret } from '../helpers/kubernetes-objects.js'
import { cli } from '../helpers/processes.js'
import { NEW_NODE } from '../helpers/server.js'
import { ContainerLogs, DAY, failureLine, handshakeLine, requestLine } from '../helpers/stock-log.js'
import t from '../helpers/tap.js'

const [CA, OTHER] = await Promise.all([authority('root-ca'), authority('other')])
const NODE = 'ip-10-0-0-9.ec2.internal'
const addresses = [{ address: '10.0.0.9' }, { address: NODE }]
const MACHINE = machine('worker-a', 'data', { addresses })
const YOUNG = {
  ...MACHINE,
  metadata: { ...MACHINE.metadata, creationTimestamp: new Date(Date.now() - 3_600_000).toISOString() },
}
const trusting = ({ cert }) => userDataSecret('data', pointer('3.2.0', 'https://api-int:22623/config/worker', cert))
const CLUSTER = [
  ...BASE,
  workerPool(1),
  worker('other', 'v1.34.1'),
  signingRequest('csr-of-another', 'ip-10-0-0-90.ec2.internal'),
  {
    kind: 'Secret',
    metadata: { name: 'machine-config-server-tls', namespace: NAMESPACE },
    data: { 'tls.crt': btoa((await serving(CA, ['api-int'])).cert) },
  },
]
const FETCHED = [requestLine(NEW_NODE, 'worker', '10.0.0.9:4000')]

async function why(asked, objects, lines = [], ...flags) {
  const logs = new ContainerLogs(Date.now() - 2 * DAY)
  for (const line of lines) logs.write(line, Date.now() - 60_000)
  const gathered = directory({
    ...mustGather(CLUSTER),
    [`${LOGS}/current.log`]: textOf(logs),
    'more.yaml': yamlOf(...objects),
  })
  return cli(['why', asked, '--from', gathered, ...flags])
}

t.test('it names the first step that failed, with its command', async (t) => {
  const sound = [MACHINE, trusting(CA)]

  for (const [objects, lines, step, said] of [
    [
      [machine('worker-a', 'data', { phase: 'Failed' }), trusting(CA)],
      [],
      'machine',
      'oc describe -n openshift-machine-api',
    ],
    [[MACHINE, trusting(OTHER)], [], 'pointer', 'update-ignition-ca-bundle'],
    [sound, [], undefined, 'no request from it is on record'],
    [[YOUNG, trusting(CA)], [], 'fetch', 'it has never asked'],
    [[YOUNG, trusting(CA)], [requestLine(NEW_NODE)], undefined, '192.0.2.7 connected, which may be a load balancer'],
    [
      sound,
      [handshakeLine('10.0.0.9', 'remote error: tls: bad certificate')],
      'handshake',
      'refused the serving certificate',
    ],
    [
      sound,
      [...FETCHED, failureLine("couldn't get config for req: {worker 0xc0}, error: could not fetch")],
      'fetch',
      'oc describe mcp worker',
    ],
    [sound, [requestLine(NEW_NODE, 'gpu', '10.0.0.9:4000')], 'fetch', 'there is no such pool'],
    [sound, FETCHED, 'csr', 'journalctl'],
    [[...sound, signingRequest('csr-8x2', NODE)], FETCHED, 'csr', 'oc adm certificate approve csr-8x2'],
    [[MACHINE, trusting(OTHER), signingRequest('csr-8x2', NODE)], [], 'csr', 'oc adm certificate approve csr-8x2'],
    [[...sound, signingRequest('csr-8x2', NODE, 'client', 'Denied')], FETCHED, 'csr', 'oc delete csr csr-8x2'],
    [[...sound, signingRequest('csr-8x2', NODE, 'client', 'Approved')], FETCHED, 'node', 'journalctl -u kubelet'],
  ]) {
    const { code, stdout } = await why('worker-a', objects, lines, '--json')
    t.strictSame([code, JSON.parse(stdout).failedStep], [1, step], said)
    t.match(stdout, said)
    t.notMatch(stdout, 'csr-of-another')
  }
})

t.test('a machine is found by any of its names', async (t) => {
  const host = {
    kind: 'BareMetalHost',
    metadata: { name: 'rack1-07', namespace: MACHINE_NAMESPACE },
    spec: { consumerRef: { name: 'worker-a' } },
  }
  const objects = [MACHINE, host, trusting(CA), signingRequest('csr-8x2', NODE)]
  for (const asked of ['worker-a', 'rack1-07', '10.0.0.9', NODE, 'ip-10-0-0-9']) {
    t.match(
      await why(asked, objects),
      { code: 1, stdout: /approve csr-8x2\n[^]*worker-a has not joined\. .*: csr\n$/ },
      asked,
    )
  }
  t.match(await why('typo', objects), { code: 1, stderr: /^error: no Machine, .* for typo/ })
  t.match((await why('10.0.0.9', [], FETCHED)).stdout, /unknown +csr +its host name is not known, .* csr-of-another/)
})

t.test('a machine that has joined exits with 0, and a pending serving request is still shown', async (t) => {
  const joined = [MACHINE, trusting(OTHER), worker(NODE, 'v1.34.1')]
  t.match(await why('worker-a', joined), {
    code: 0,
    stdout: /^worker-a has joined the cluster\. It runs its pool's config\.\n$/,
  })
  t.match(await why(NODE, [...joined, signingRequest('csr-9', NODE, 'serving')]), { code: 0, stdout: 'approve csr-9' })
})

t.test("another machine's Node, host or request does not count, whatever address they share", async (t) => {
  const successor = machine('worker-b', 'data', { phase: 'Running', nodeRef: { name: NODE }, addresses })
  const reused = [MACHINE, successor, trusting(CA), worker(NODE, 'v1.34.1')]
  t.match(await why('worker-a', reused), { code: 1, stdout: 'it has no Node' })
  t.match(await why(NODE, reused), { code: 0, stdout: 'worker-b has joined' })

  const host = (name, spec) => ({
    kind: 'BareMetalHost',
    metadata: { name, namespace: MACHINE_NAMESPACE },
    spec,
    status: { hardware: { nics: [{ ip: '10.0.0.9' }] } },
  })
  const hosts = [host('spare', {}), host('used', { consumerRef: { name: 'worker-b' } })]
  t.match(await why('spare', [...reused.slice(1), ...hosts]), { code: 1 })

  const earlier = signingRequest('csr-old', NODE, 'client', 'Approved')
  earlier.metadata.creationTimestamp = new Date(Date.now() - DAY).toISOString()
  t.match(await why('worker-a', [YOUNG, trusting(CA), earlier]), { stdout: /failed is: fetch\n$/ })
  t.match(await why('worker-b', [successor, trusting(CA)]), { code: 1, stdout: /had joined as[^]*failed is: node\n$/ })
})

t.test('an IPv6 address is found however it is spelled', async (t) => {
  const objects = [machine('worker-a', 'data', { addresses: [{ address: 'fd00:0:0::9' }] }), trusting(CA)]
  const { stdout } = await why('FD00::0009', objects, [requestLine(NEW_NODE, 'worker', '[fd00::9]:4000')], '--json')
  t.match(JSON.parse(stdout), { machine: 'worker-a', failedStep: 'csr' })
})

t.test('check lists the Machines that have had no Node for 30 minutes', async (t) => {
  const since = (name, minutes, more) =>
    machine(name, 'data', { lastUpdated: new Date(Date.now() - minutes * 60_000).toISOString(), ...more })
  const machines = [
    since('late', 31),
    since('young', 29),
    since('running', 90, { phase: 'Running', nodeRef: { name: 'a' } }),
  ]
  const { findings } = await checkDump([...CLUSTER, ...machines])
  t.match(
    findings.filter(({ code }) => code === 'machine-not-joined'),
    { length: 1, 0: { object: 'Machine late', remedy: 'why late' } },
  )
})

t.test('a file that cannot be read is named', async (t) => {
  const from = directory({ 'nodes.yaml': yamlOf(worker('a', 'v1.34.1')), 'pools.yaml': 'kind: "List' })
  const { stdout, stderr } = await cli(['why', 'a', '--from', from])
  t.match(stdout + stderr, /pools\.yaml/)
})
