import { parse } from 'yaml'
import { certificate } from '../helpers/certificates.js'
import { file } from '../helpers/files.js'
import { base64, GROUP } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { withDefaults } from '../helpers/server.js'
import t from '../helpers/tap.js'

const SERVER = 'https://[fd00::1]:22623'
const SOURCE = `${SERVER}/config/worker`
const [own, stock] = await Promise.all([certificate(), certificate('root-ca')])
const TOKENS = file('tokens', 'old\nn%e:w@/\n')

const stub = (spec, ...more) => cli(['stub', 'worker', '--spec', spec, ...withDefaults([`--url=${SERVER}`], more)])
const ignitionOf = async (...args) => JSON.parse((await stub(...args)).stdout).ignition
const pem = ({ cert }) => `${cert.trim().replaceAll('\r', '')}\n`
const trusting = (...certificates) => {
  const source = `data:text/plain;charset=utf-8;base64,${base64(certificates.map(pem).join(''))}`
  return { tls: { certificateAuthorities: [{ source }] } }
}

t.test('the pointer config has the form of its spec, and only the certificates of the CA file', async (t) => {
  const indented = pem(stock).replace(/^/gm, '    ')
  const ca = file('ca.pem', `\uFEFF${own.cert}\n${own.key}\n${indented}`.replaceAll('\n', '\r\n'))
  const security = trusting(own, stock)
  t.strictSame(await ignitionOf('2.2', '--ca', ca), {
    version: '2.2.0',
    config: { append: [{ source: SOURCE }] },
    security: {
      tls: { certificateAuthorities: [own, stock].flatMap((one) => trusting(one).tls.certificateAuthorities) },
    },
  })
  t.strictSame(await ignitionOf('3.4', '--ca', ca, '--url', `${SERVER}/config/master/`), {
    version: '3.4.0',
    config: { merge: [{ source: SOURCE }] },
    security,
  })
})

t.test('the last token goes into a header, or into the URL where the spec has no headers', async (t) => {
  const inHeader = { source: SOURCE, httpHeaders: [{ name: 'Authorization', value: 'Bearer n%e:w@/' }] }
  const inUrl = { source: 'https://token:n%25e%3Aw%40%2F@[fd00::1]:22623/config/worker' }
  for (const [spec, reference] of Object.entries({ '2.3': inUrl, '2.4': inHeader, '3.0': inUrl, '3.1': inHeader })) {
    const { stdout, stderr } = await stub(spec, '--token-file', TOKENS, '--ca', own.certFile)
    t.strictSame(Object.values(JSON.parse(stdout).ignition.config), [[reference]], spec)
    t.match(stderr, reference === inUrl ? /^warning: .*the node's console and journal\n$/ : /^$/)
  }
})

t.test('a host is named, or given by a MAC address', async (t) => {
  for (const [host, query] of [
    ['rack1-a', 'host=rack1-a'],
    ['52-54-00-AB-CD-EF', 'mac=52-54-00-AB-CD-EF'],
  ]) {
    t.strictSame((await ignitionOf('3.2', '--host', host)).config, { merge: [{ source: `${SOURCE}?${query}` }] })
  }
})

t.test(
  'a user-data Secret is left to the operator, unless its CA is not the one that the operator rotates',
  async (t) => {
    const secretWith = async (...flags) => {
      const { stdout, stderr } = await stub('3.2', ...withDefaults(['--secret=beside'], flags))
      return { secret: parse(stdout), stderr }
    }
    const { secret, stderr } = await secretWith('--ca', stock.certFile)
    const { userData } = secret.data
    t.strictSame(secret, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'beside', namespace: 'openshift-machine-api' },
      type: 'Opaque',
      data: { disableTemplating: base64('true\n'), userData },
    })
    t.strictSame(JSON.parse(Buffer.from(userData, 'base64')).ignition.security, trusting(stock))
    t.equal(stderr, '')

    t.match((await secretWith('--ca', own.certFile)).stderr, /^warning: .*\n {2}Add --own-ca .*\n$/)
    const replacing = await secretWith('--ca', stock.certFile, '--secret', 'worker-user-data')
    t.match(replacing.stderr, /^warning: .*moves every MachineSet that uses it at once\n$/)
    for (const flags of [['--ca', own.certFile, '--own-ca'], []]) {
      const { labels } = (await secretWith(...flags)).secret.metadata
      t.strictSame(labels, { [`${GROUP}/managed-ca-bundle-derived-from-configmap`]: '' })
    }
  },
)

t.test('mistakes print nothing', async (t) => {
  const damaged = file('damaged.pem', pem(own).replace(/\n.{20}/, '\n'))
  for (const [flags, code, stderr] of [
    [['--ca', TOKENS], 1, /tokens: is not a PEM certificate/],
    [['--ca', damaged], 1, /damaged\.pem: is not a PEM certificate/],
    [['--token-file', file('tokens', '# none\n')], 1, /holds no token/],
    [['--token-file', TOKENS, '--url', 'https://a:b@example.test'], 2, /either --token-file or credentials/],
    [['--host', 'a b'], 2, /Give a MAC address, or a name/],
    [['--secret', 'Worker'], 2, /lower-case/],
    [['--secret', 'worker-user-data-managed'], 2, /operator rewrites/],
    [['--own-ca'], 2, /needs --secret and --ca/],
  ]) {
    t.match(await stub('3.4', ...flags), { code, stderr, stdout: /^$/ }, flags[0])
  }
})
