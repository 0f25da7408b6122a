import { givenRelease, runningReleaseOf } from '../../dist/src/retirement/cluster-version.js'
import { machineSetsOf } from '../../dist/src/retirement/machine-sets.js'
import { clusterVersion, machineSet, userDataSecret } from '../helpers/kubernetes-objects.js'
import { ignition } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const SPEC_2 = userDataSecret('data', ignition('2.2.0'))
const holding = (text) => ({ ...SPEC_2, data: { userData: Buffer.from(text).toString('base64') } })
const withTemplate = (template) => ({ ...machineSet('set', 'data'), spec: { template } })
const withProvider = (value) => withTemplate({ spec: { providerSpec: { value } } })

t.test('the running release is that of the last completed upgrade', async (t) => {
  const partial = { state: 'Partial', version: '5.0.1' }
  const completed = { state: 'Completed', version: '4.22.4' }
  for (const [name, object, expected] of [
    ['at rest', clusterVersion('4.22.4'), ['4.22.4', undefined]],
    ['upgrading', clusterVersion('5.0.1', [partial, completed]), ['4.22.4', '5.0.1']],
    ['upgraded', clusterVersion('5.0.1', [{ ...partial, state: 'Completed' }, completed]), ['5.0.1', undefined]],
    ['installing', clusterVersion('5.0.1', [partial]), ['5.0.1', undefined]],
    ['with no history', clusterVersion('5.0.1', null), ['5.0.1', undefined]],
  ]) {
    const { version, upgradingTo } = runningReleaseOf(object).value
    t.strictSame([version, upgradingTo], expected, name)
  }
  for (const object of [{}, clusterVersion('', []), clusterVersion('latest'), { status: { history: 3 } }]) {
    t.equal(runningReleaseOf(object).why, 'the ClusterVersion names no release')
  }
  t.equal(givenRelease('latest').why, '--payload-version is not a release such as 4.20.3')
})

t.test("of a Secret, only its pointer's spec is kept", async (t) => {
  const notIgnition = { unknown: "its Secret's userData is not an Ignition config, or is redacted" }
  const pointer = JSON.stringify(ignition('2.2.0'))
  for (const [name, secret, expected] of [
    ['spec 2', SPEC_2, { spec: '2.2.0' }],
    ['spec 3', userDataSecret('data', ignition('3.2.0', { passwd: 's3cret' })), { spec: '3.2.0' }],
    ['with a BOM and CRLF', holding(`\uFEFF${pointer}\r\n`), { spec: '2.2.0' }],
    ['as stringData', { ...SPEC_2, data: null, stringData: { userData: pointer } }, { spec: '2.2.0' }],
    ['a script', holding('<powershell>s3cret'), {}],
    ['not JSON', holding('{s3cret'), notIgnition],
    ['a version that is other text', userDataSecret('data', ignition('s3cret')), notIgnition],
    ['redacted', holding('1745 bytes long'), notIgnition],
    ['without the key', { ...SPEC_2, data: {} }, { unknown: 'its Secret has no userData' }],
    [
      'of another namespace',
      { ...SPEC_2, metadata: { name: 'data', namespace: 'other' } },
      { unknown: 'its Secret is not among the inputs' },
    ],
  ]) {
    const { machineSets } = machineSetsOf([machineSet('set', 'data')], [secret])
    t.strictSame(machineSets, [{ name: 'set', replicas: 0, secret: 'data', ...expected }], name)
  }
})

t.test('the ways in which a MachineSet names its Secret', async (t) => {
  const windows = withTemplate({
    ...machineSet('set', 'data').spec.template,
    metadata: { labels: { 'machine.openshift.io/os-id': 'Windows' } },
  })
  for (const [name, object, expected] of [
    ['bare metal', withProvider({ userData: { name: 'data' } }), ['2.2.0', undefined]],
    [
      'elsewhere',
      withProvider({ userData: { name: 'data', namespace: 'other' } }),
      [undefined, 'its Secret is outside openshift-machine-api'],
    ],
    ['none', withProvider({}), [undefined, undefined]],
    ['Windows', windows, [undefined, undefined]],
    ['malformed', withProvider({ userDataSecret: 'data' }), [undefined, 'its spec cannot be read']],
  ]) {
    const [{ spec, unknown }] = machineSetsOf([object], [SPEC_2]).machineSets
    t.strictSame([spec, unknown], expected, name)
  }
})
