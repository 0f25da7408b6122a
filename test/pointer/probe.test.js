import { once } from 'node:events'
import { createServer } from 'node:http'
import { authority, pointer, serving } from '../helpers/authority.js'
import { directory, file } from '../helpers/files.js'
import { ignition } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { MANIFESTS, situations } from './situations.js'

async function probed(config, ...flags) {
  const { code, stdout } = await cli(['probe', file('worker.ign', config), '--json', ...flags])
  return { code, text: stdout, ...JSON.parse(stdout) }
}

for (const spec of ['2.2.0', '3.2.0']) {
  t.test(`it names the step that fails in spec ${spec}, and prints no contents`, async (t) => {
    for (const [name, config, step] of await situations(t, spec)) {
      const { code, failedStep, text } = await probed(config)
      t.strictSame([code, failedStep], [step ? 1 : 0, step], name)
      t.notMatch(text, /s3cret|czNjcmV0/)
    }
  })
}

t.test('what another server may answer', async (t) => {
  const answers = {
    '/moved': (response) => response.writeHead(302, { location: '/3.1.0' }).end(),
    '/loop': (response) => response.end(JSON.stringify(pointer('3.1.0', `${url}/loop`))),
    '/page': (response) => response.end('<html>s3cret'),
    '/cut': (response) => response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy()),
    '/denied': (response) => response.writeHead(403).end('{"detail": "s3cret"}'),
  }
  const server = createServer(({ url: path }, response) => {
    const name = path.split('?')[0]
    return answers[name]?.(response) ?? (name in answers || response.end(JSON.stringify(ignition(name.slice(1)))))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  for (const [path, step] of [
    ['/moved'],
    ['/3.4.0', 'validate'],
    ['/2.2.0', 'validate'],
    ['/page', 'validate'],
    ['/loop', 'fetch'],
    ['/cut', 'fetch'],
    ['/denied', 'fetch'],
  ]) {
    const { failedStep, text } = await probed(pointer('3.2.0', `${url}${path}?token=s3cret`))
    t.equal(failedStep, step, path)
    t.notMatch(text, 's3cret')
  }
  t.equal((await probed(pointer('3.2.0', `${url}/3.4.0`), '--spec=3.4')).code, 0, 'a newer boot image')
  t.equal((await probed(pointer('3.2.0', `${url}/3.2.0`), '--spec=2.2')).failedStep, 'read', 'an older one')
  t.equal((await probed(pointer('3.2.0', url.replace('http', 'https')))).failedStep, 'verify', 'a port without TLS')
  await new Promise((resolve) => server.close(resolve))
  t.equal((await probed(pointer('3.2.0', url))).failedStep, 'connect')
  t.equal((await probed(ignition('3.2.0'))).failedStep, 'read')
})

t.test('it takes the Secret of stub with its token, and is not use', async (t) => {
  const ca = await authority('root-ca')
  const token = ['--token-file', file('tokens', 'a%41:b@c\n')]
  const tls = await serving(ca, ['127.0.0.1'])
  const server = await startServer(t, ['serve', MANIFESTS, ...tls.flags, ...token, '--state-dir', directory()])
  for (const spec of ['2.2', '3.2']) {
    const stub = await cli([
      'stub',
      'worker',
      '--spec',
      spec,
      '--url',
      server.urls.secure,
      '--ca',
      file('ca', ca.cert),
      '--secret=a',
      ...token,
    ])
    const { code, stdout } = await cli(['probe', '-'], { input: stub.stdout })
    t.equal(code, 0, stdout)
  }
  const status = await fetch(`${server.urls.metrics}/status`, { headers: { authorization: 'Bearer a%41:b@c' } })
  const { usage, boots } = await status.json()
  t.strictSame([usage.entries, boots], [[], []])
})

t.test('stub warns of an expired CA, and gives spec 2 an entry for each CA', async (t) => {
  const bundle = file('ca', (await authority('old', { until: -1 })).cert + (await authority('new')).cert)
  for (const [spec, entries] of [
    ['2.2', 2],
    ['3.2', 1],
  ]) {
    const { stdout, stderr } = await cli([
      'stub',
      'worker',
      '--spec',
      spec,
      '--url=https://api-int:22623',
      '--ca',
      bundle,
    ])
    t.equal(JSON.parse(stdout).ignition.security.tls.certificateAuthorities.length, entries)
    t.match(stderr, /^warning: the CA CN=old in \S+ expired on [^\n]*\n$/)
  }
})

t.test('the server reports its own certificate', async (t) => {
  const ca = await authority('root-ca')
  for (const [certificate, message] of [
    [await serving(ca, ['127.0.0.1'], { until: -1 }), 'expired on'],
    [await serving(ca, []), 'has no subject alternative name'],
  ]) {
    const server = await startServer(t, ['serve', MANIFESTS, ...certificate.flags])
    t.match((await server.status()).findings, [{ code: 'bad-certificate', message }])
    t.ok(await until(() => server.stderr.includes(message)))
  }
})
