import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { certificate } from '../helpers/certificates.js'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import {
  ENCAPSULATED,
  ignition,
  jsonOf,
  LUKS,
  machineConfig,
  pool,
  textFile,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { cli, freePort } from '../helpers/processes.js'
import { served } from '../helpers/rendering.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { diff, EXPECTED, motd, NEW, OLD } from './sides.js'

t.test('a side is a directory, a file or standard input', async (t) => {
  t.strictSame(await diff([OLD, NEW]), { code: 1, stdout: EXPECTED, stderr: '' })
  const input = readFileSync(join(NEW, 'motd.yaml'))
  t.strictSame(await diff([join(OLD, 'motd.yaml'), '-'], { input }), { code: 1, stdout: EXPECTED, stderr: '' })
  t.strictSame(await diff([OLD, OLD]), { code: 0, stdout: 'Pool worker, in spec 3.5.0: no difference.\n', stderr: '' })
})

t.test('the first MachineConfig of a pool is shown, as JSON too', async (t) => {
  const { code, stdout } = await diff([directory(), OLD, '--json'])
  const { different, pools } = JSON.parse(stdout)
  t.strictSame([code, different, pools.length, pools[0].onlyIn, pools[0].updatesNodes], [1, true, 1, 'new', true])
  t.strictSame(pools[0].changes.find(({ name }) => name === '/etc/motd').contents.lines, ['@@ -0,0 +1,1 @@', '+hello'])
})

t.test('a changed MachineConfig that no pool uses is not "the same"', async (t) => {
  const withInfra = (text) =>
    directory(
      { 'infra.yaml': { ...motd(text, 'infra'), metadata: { ...motd(text, 'infra').metadata, name: '60-infra' } } },
      OLD,
    )
  const { code, stdout } = await diff([withInfra('a'), withInfra('b')])
  t.equal(code, 1)
  t.match(stdout, /^Not compared: MachineConfig 60-infra, which differs but is in no pool's config/m)
})

t.test('other inputs that reach nodes are named when they differ', async (t) => {
  const inputs = (maxPods, paused, macs) => {
    const metadata = {
      name: 'host-a',
      labels: { 'machine-config-server/host': 'a' },
      annotations: { 'machine-config-server/macs': macs },
    }
    return directory(
      {
        'profile.yaml': { kind: 'PerformanceProfile', metadata: { name: 'pods' }, spec: { maxPods } },
        'pool.yaml': pool('worker', { paused }),
        'host.yaml': { ...motd(''), metadata, spec: { config: withFiles() } },
      },
      OLD,
    )
  }
  const old = inputs(250, false, '52:54:00:00:00:01')
  const { code, stdout } = await diff([old, inputs(500, true, '52:54:00:00:00:02'), '--json'])
  t.strictSame(
    [code, ...JSON.parse(stdout).notCompared],
    [
      1,
      'the MAC addresses of host config host-a, which differ',
      'the paused field of pool worker, which differs',
      'PerformanceProfile pods, which differs; only a cluster can tell its effect on nodes',
    ],
  )
  t.equal((await diff([old, old])).code, 0)
})

t.test('a migration with translate --write is no difference, and updates no node', async (t) => {
  const config = withFiles2(textFile('/etc/a', 'a'), textFile('/etc/b', 'b'), textFile('/etc/c', 'c'))
  const original = directory({ 'files.yaml': machineConfig('50-files', 'worker', config) })
  const migrated = directory({}, original)
  t.equal((await cli(['translate', '--to=3.2', '--write', migrated])).code, 0)
  t.equal(JSON.parse(readFileSync(join(migrated, 'files.yaml'))).spec.config.ignition.version, '3.2.0')
  t.strictSame(await diff([original, migrated]), {
    code: 0,
    stdout: 'Pool worker, in spec 3.5.0: no difference.\n',
    stderr: '',
  })
})

t.test('--host compares a host that only one side has', async (t) => {
  const host = {
    ...motd(''),
    metadata: { name: 'host-a', labels: { 'machine-config-server/host': 'a' } },
    spec: { config: withFiles(textFile('/etc/hostname', 'a\n')) },
  }
  const withHost = directory({ 'host.yaml': host }, OLD)
  const [{ changes, updatesNodes }] = JSON.parse((await diff([OLD, withHost, '--host=a', '--json'])).stdout).pools
  t.strictSame([changes.map(({ name, change }) => `${name} ${change}`), updatesNodes], [['/etc/hostname added'], false])
})

t.test('one run covers every changed host, and does not repeat the changes of the pool', async (t) => {
  const host = (name, hostname) => ({
    ...motd(''),
    metadata: { name: `host-${name}`, labels: { 'machine-config-server/host': name } },
    spec: { config: withFiles(textFile('/etc/hostname', hostname)) },
  })
  const old = directory({ 'hosts.json': [host('a', 'a'), host('b', 'b'), host('c', 'c')] }, OLD)
  const hosts = { 'hosts.json': [host('a', 'a'), host('b', 'other'), host('d', 'd')] }
  const compared = JSON.parse((await diff([old, directory(hosts, NEW), '--json'])).stdout)
  t.strictSame(
    compared.hosts.map(({ host, changes }) => [host, ...changes.map(({ name, change }) => `${name} ${change}`)]),
    [
      ['b', '/etc/hostname changed'],
      ['c', '/etc/hostname removed'],
      ['d', '/etc/hostname added'],
    ],
  )
  t.match(await diff([old, directory(hosts, OLD)]), {
    code: 1,
    stdout: /^Host b: 1 difference at its first boot\.$[^]*^\+other$/m,
  })
})

t.test('trouble exits 2, and names its cause', async (t) => {
  const luks = directory({ 'luks.yaml': machineConfig('60-luks', 'worker', LUKS) })
  for (const [args, cause] of [
    [[OLD, join(OLD, 'missing')], /missing: cannot be read: no such file/],
    [[OLD, directory({ 'broken.yaml': 'a: [' }, OLD)], /broken\.yaml:1: is not valid YAML/],
    [[file('a.ign', withFiles()), file('b.ign', '// a comment\n{}')], /b\.ign:1: has a comment/],
    [[OLD, luks, '--spec=2.2'], /in NEW, .*storage\.luks/],
    [[OLD, NEW, '--pool=infra'], /neither side has pool infra/],
    [[OLD, NEW, '--host=a'], /neither side has host a/],
    [[directory(), directory()], /neither side has a pool/],
    [[file('a.ign', withFiles()), EXAMPLES], /name that pool with --pool/],
    [[file('a.ign', withFiles(textFile('relative', ''))), OLD], /a\.ign: storage\.files\.0\.path/],
    [['-', '-'], /only one side can be standard input/],
    [[OLD, `http://a:SECRET@127.0.0.1:${await freePort()}`], /from http:\/\/127\.0\.0\.1:\d+: connection refused/],
  ]) {
    const { code, stdout, stderr } = await diff(args)
    t.strictSame([code, stdout, stderr.includes('SECRET')], [2, '', false], String(cause))
    t.match(stderr, cause)
  }
})

t.test('a server is asked with its CA and a token, and takes that for no use of spec 2', async (t) => {
  const tls = await certificate()
  const tokens = `--token-file=${file('tokens', 'secret\n')}`
  const server = await startServer(t, ['serve', OLD, tokens, ...tls.flags, `--state-dir=${directory()}`])
  const { secure } = server.urls
  const ca = `--ca=${tls.certFile}`
  t.strictSame(await diff([secure, NEW, ca, tokens]), { code: 1, stdout: EXPECTED, stderr: '' })
  const withMaster = directory({ 'master.yaml': machineConfig('00-master', 'master', withFiles()) }, OLD)
  t.equal(
    (await diff([`${secure}/config/worker`, withMaster, ca, tokens, '--spec=2.2'])).code,
    0,
    "only the URL's pool",
  )
  t.match((await diff([`${secure}/config/worker`, OLD, '--pool=master'])).stderr, /but --pool names another\n$/)
  t.match((await diff([secure, OLD, ca, tokens, '--host=typo'])).stderr, /neither side has host typo\n$/)
  t.match((await diff([secure, NEW, tokens])).stderr, /give its CA with --ca\n$/)
  t.match((await diff([secure, NEW, ca])).stderr, /answered 401 .* give one with --token-file\n$/)
  t.strictSame((await server.status({ authorization: 'Bearer secret' })).usage.entries, [])
  t.equal(await server.metric('mcs_spec2_requests_total'), undefined)
})

/** Sends a fixed config. Without an ETag it passes for the Go server. */
async function serverOf(t, config, headers) {
  const server = createServer((_request, response) => response.writeHead(200, headers).end(JSON.stringify(config)))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  return `http://127.0.0.1:${server.address().port}/config/worker`
}

t.test('only against the Go server are the documented differences left out', async (t) => {
  const dropins = [{ name: 'empty.conf', contents: '' }]
  const config = ignition('3.3.0', {
    kernelArguments: { shouldExist: ['nosmt'] },
    systemd: { units: [{ name: 'a.service', dropins }] },
  })
  const ours = (await served({ 'a.yaml': machineConfig('50-a', 'worker', config) }, '2.2.0')).config
  const encapsulated = jsonOf(ours, ENCAPSULATED)
  encapsulated.metadata.uid = 'a'
  encapsulated.spec.config.ignition.version = '3.5.0'
  encapsulated.spec.kernelArguments.push('nosmt')
  const files = ours.storage.files
    .filter(({ path }) => !path.endsWith('empty.conf'))
    .map((entry) =>
      entry.path === ENCAPSULATED ? { ...entry, ...textFile(ENCAPSULATED, JSON.stringify(encapsulated)) } : entry,
    )
  const kubeconfig = (text) => textFile('/etc/kubernetes/kubeconfig', text, { filesystem: 'root' })
  ours.storage.files.push(kubeconfig('preferences: {}\nusers:\n  - name: a\n'))
  const theirs = {
    ...ours,
    storage: { files: [...files, kubeconfig('users:\n- name: a\n')] },
    systemd: { units: [{ name: 'a.service', dropins }] },
  }
  const compared = async (headers) => {
    const sides = [await serverOf(t, theirs, headers), await serverOf(t, ours, { etag: '"a"' })]
    const [{ changes, notCompared }] = JSON.parse((await diff([...sides, '--spec=2.2', '--json'])).stdout).pools
    return [changes.map(({ name }) => name), notCompared.length]
  }
  t.strictSame(await compared({}), [[], 3])
  t.strictSame(await compared({ etag: '"b"' }), [
    ['a.service.d/empty.conf', '/etc/kubernetes/kubeconfig', 'of the MachineConfig'],
    0,
  ])
})
