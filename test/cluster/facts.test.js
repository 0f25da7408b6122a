import { givenRelease, readRelease } from '../../dist/src/cluster/operators.js'
import { checked } from '../helpers/check.js'
import { read, yamlOf } from '../helpers/inputs.js'
import { clusterVersion, machineSet, userDataSecret } from '../helpers/kubernetes-objects.js'
import { ignition } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const runningReleaseOf = async (object) =>
  readRelease((await read([[{ ...clusterVersion('4.1.0'), ...object }]])).objects)

async function machineSetsOf(...objects) {
  const { machineSets } = await checked({ from: [{ name: 'dump', bytes: Buffer.from(yamlOf(...objects)) }] })
  return JSON.parse(JSON.stringify(machineSets))
}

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
    const { version, upgradingTo } = await runningReleaseOf(object)
    t.strictSame([version, upgradingTo], expected, name)
  }
  for (const object of [{ status: {} }, clusterVersion('', []), clusterVersion('latest')]) {
    t.equal((await runningReleaseOf(object)).releaseUnknown, 'the ClusterVersion names no release')
  }
  t.match((await runningReleaseOf({ status: { history: 3 } })).releaseUnknown, 'status.history: must be a list')
  t.equal(givenRelease('latest').releaseUnknown, '--payload-version is not a release such as 4.20.3')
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
    ['redacted', holding('1745 bytes long'), { unknown: 'a must-gather never holds pointer configs' }],
    ['without the key', { ...SPEC_2, data: {} }, { unknown: 'its Secret has no userData' }],
    [
      'of another namespace',
      { ...SPEC_2, metadata: { name: 'data', namespace: 'other' } },
      { unknown: 'its Secret is not among the inputs' },
    ],
  ]) {
    const machineSets = await machineSetsOf(machineSet('set', 'data'), secret)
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
    ['none', withProvider({}), [undefined, 'it names no user-data Secret in a field that is known']],
    ['Windows', windows, [undefined, undefined]],
    ['malformed', withProvider({ userDataSecret: 'data' }), [undefined, 'its spec cannot be read']],
  ]) {
    const [{ spec, unknown }] = await machineSetsOf(object, SPEC_2)
    t.strictSame([spec, unknown], expected, name)
  }
})
