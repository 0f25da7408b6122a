import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { versionsIn } from '../../dist/src/pointer/boot-image.js'
import { BASE, checkDump, checkFiles, worker, workerPool } from '../cli/dumps.js'
import { authority, pointer, serving } from '../helpers/authority.js'
import { checked, codesOf, verdictsOf } from '../helpers/check.js'
import { directory } from '../helpers/files.js'
import { mustGather, yamlOf } from '../helpers/inputs.js'
import {
  clusterVersion,
  MACHINE_NAMESPACE,
  machineSet,
  NAMESPACE,
  userDataSecret,
} from '../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import t from '../helpers/tap.js'

const HOST = 'api-int.example.test'
const URL = `https://${HOST}:22623/config/worker`
const [CA, OTHER, EXPIRED, EXPIRING] = await Promise.all([
  authority('root-ca'),
  authority('other'),
  authority('expired', { until: -1 }),
  authority('expiring', { until: 60 }),
])
const GOOD = await serving(CA, [HOST])
const CLUSTER = [...BASE, workerPool(1), worker('a', 'v1.34.1')]

const servingSecret = ({ cert }) => ({
  kind: 'Secret',
  metadata: { name: 'machine-config-server-tls', namespace: NAMESPACE },
  data: { 'tls.crt': btoa(cert), 'tls.key': btoa('1675 bytes long') },
})
const published = (...authorities) => ({
  kind: 'ConfigMap',
  metadata: { name: 'machine-config-server-ca', namespace: NAMESPACE },
  data: { 'ca-bundle.crt': authorities.map(({ cert }) => cert).join('') },
})
const template = (value) => ({ spec: { providerSpec: { value: { userDataSecret: { name: 'data' }, ...value } } } })
const setWith = (value) => ({ ...machineSet('set', 'data'), spec: { template: template(value) } })
const onGcp = (name) => setWith({ disks: [{ boot: true, image: `projects/rhcos-cloud/global/images/${name}` }] })
const SET = machineSet('set', 'data')
const SPEC_3 = pointer('3.2.0', URL, CA.cert)

const judged = (config, ...objects) => checkDump([...CLUSTER, userDataSecret('data', config), ...objects])

t.test('the verdict on a pointer config', async (t) => {
  const own = servingSecret(GOOD)
  const signedBy = async (ca, names = [HOST], options) => servingSecret(await serving(ca, names, options))
  for (const [config, server, verdict, reason] of [
    [SPEC_3, own, 'ready', 'accepts the serving certificate'],
    [pointer('3.2.0', URL, OTHER.cert + CA.cert), own, 'ready', 'accepts'],
    [pointer('3.2.0', URL, EXPIRED.cert, CA.cert), own, 'ready', 'accepts'],
    [pointer('2.2.0', URL, OTHER.cert, CA.cert), own, 'ready', 'accepts'],
    [pointer('3.2.0', `http://${HOST}:22624/config/worker`), own, 'ready', 'without TLS'],
    [
      pointer('3.2.0', 'https://10.0.0.5:22623/config/worker', CA.cert),
      await signedBy(CA, ['10.0.0.5']),
      'ready',
      'accepts',
    ],
    [SPEC_3, await signedBy(CA, ['*.example.test']), 'ready', 'accepts'],
    [SPEC_3, published(CA), 'ready', "has the cluster's CA"],
    [pointer('3.2.0', URL, OTHER.cert), own, 'failing', 'no CA of its pointer config signed'],
    [pointer('3.2.0', URL, (await authority('root-ca')).cert), own, 'failing', 'no CA of its pointer config signed'],
    [pointer('3.2.0', URL), own, 'failing', 'no CA of its pointer config signed'],
    [SPEC_3, published(OTHER), 'failing', "is one of the server's"],
    [pointer('2.2.0', URL, OTHER.cert + CA.cert), own, 'failing', 'reads only the first'],
    [pointer('3.2.0', URL, EXPIRED.cert), await signedBy(EXPIRED), 'failing', /CA \(CN=expired\) expired on/],
    [pointer('3.2.0', URL, EXPIRED.cert), undefined, 'failing', 'expired on'],
    [SPEC_3, await signedBy(CA, [HOST], { until: -1 }), 'failing', 'the serving certificate expired on'],
    [SPEC_3, await signedBy(CA, ['api.example.test']), 'failing', `is not valid for ${HOST}`],
    [pointer('3.2.0', URL, `${CA.cert}\n`), own, 'failing', 'with nothing after the last'],
    [pointer('3.2.0', URL.replace('worker', 'gpu'), CA.cert), own, 'failing', 'pool gpu, which does not exist'],
    [SPEC_3, undefined, 'unknown', 'cannot be seen'],
    [SPEC_3, published(CA, OTHER), 'unknown', 'only some'],
    [pointer('3.2.0', 'https://files.example.test/worker.ign?s3cret', CA.cert), own, 'unknown', "no pool's"],
  ]) {
    const report = await judged(config, SET, ...(server ? [server] : []))
    t.match(report.bootSources, [{ kind: 'MachineSet', name: 'set', verdict, reason }], `${verdict}: ${reason}`)
    t.strictSame(verdictsOf(report), [verdict === 'failing' ? '4.22 blocked' : '4.22 clear'])
    t.equal(
      report.conditions.find(({ type }) => type === 'Upgradeable').status,
      'True',
      "the cluster's own upgrade goes on",
    )
    t.notMatch(JSON.stringify(report), 's3cret')
  }
})

t.test('an expiry within 90 days is one warning for all sources', async (t) => {
  const server = servingSecret(await serving(EXPIRING, [HOST]))
  const report = await judged(pointer('3.2.0', URL, EXPIRING.cert), SET, machineSet('other', 'data'), server)
  t.strictSame(
    report.bootSources.map(({ verdict }) => verdict),
    ['ready', 'ready'],
  )
  t.strictSame(codesOf(report.findings), ['warning boot-source-expiring'])
  t.equal(report.findings[0].object, 'MachineSet other, set')
})

t.test('a control plane or a host that needs spec 2 prevents a yes', async (t) => {
  const metadata = { name: 'cluster', namespace: MACHINE_NAMESPACE }
  const old = pointer('2.2.0', URL, CA.cert)
  const secret = userDataSecret('data', old)
  const controlPlane = {
    kind: 'ControlPlaneMachineSet',
    metadata,
    spec: { template: { machines_v1beta1_machine_openshift_io: template() } },
  }
  const host = { kind: 'BareMetalHost', metadata, spec: { userData: { name: 'data' } } }
  for (const objects of [
    [controlPlane, secret],
    [host, { ...secret, data: { value: secret.data.userData } }],
  ]) {
    const { spec2, bootSources } = await checkDump([...CLUSTER, ...objects])
    t.match(spec2, { answer: 'no', message: `${objects[0].kind} cluster boots from a spec 2 pointer config` })
    t.match(bootSources, [{ kind: objects[0].kind, spec: '2.2.0' }])
  }
})

t.test('the version in the name of a boot image', async (t) => {
  for (const [name, openShift, rhel] of [
    ['rhcos-44-81-202004250133-0-gcp-x86-64', [4, 4], [8, 1]],
    ['rhcos-410.8.20190520.0-openstack.qcow2', [4, 1]],
    ['410.8.20220125'],
    ['419.6.20250523', [4, 19]],
    ['413.92.2023101700', [4, 13], [9, 2]],
    ['9.8.20260428', undefined, [9, 8]],
    ['rhcos-10-2-20260423-0-gcp-x86-64', undefined, [10, 2]],
    ['rhcos-412-86-202301311551-0-from-rhcos-48-84-202106301921-0'],
    ['rhcos-410-84-202201251210-0', [4, 10], [8, 4]],
    ['418.94.20250122', [4, 18], [9, 4]],
    ['rhcos-9-6-20251023-0', undefined, [9, 6]],
    ['4.18.2025031114', [4, 18]],
    ['cluster-x7k2p-rhcos'],
  ]) {
    const found = versionsIn(name)
    t.strictSame(
      [found.openShift, found.rhel].map((release) => release && Object.values(release)),
      [openShift, rhel],
      name,
    )
  }
})

t.test('an image without a name is said to be not checked', async (t) => {
  for (const value of [
    { ami: { filters: [{ name: 'tag:Name', values: ['a'] }] } },
    { image: { type: 'uuid', uuid: '0b1c' } },
    { image: '', rootVolume: { sourceUUID: '0b1c' } },
  ]) {
    const { notChecked } = await judged(SPEC_3, setWith(value), servingSecret(GOOD))
    t.ok(notChecked.some(({ subject }) => subject === 'bootImages'))
  }
})

t.test("a pointer config with the other scheme's port is not ready", async (t) => {
  for (const url of [URL.replace('https', 'http'), URL.replace('22623', '22624')]) {
    const { bootSources } = await judged(pointer('3.2.0', url, CA.cert), setWith({}), servingSecret(GOOD))
    t.match(bootSources, [{ verdict: 'unknown', reason: 'on port 2262' }])
  }
})

t.test('a boot image must read the spec of its pointer config', async (t) => {
  for (const [image, spec, verdict] of [
    ['rhcos-44-81-202004250133-0', '2.2.0', 'ready'],
    ['rhcos-44-81-202004250133-0', '3.2.0', 'failing'],
    ['rhcos-46-82-202011260640-0', '3.2.0', 'failing'],
    ['rhcos-418-94-202501221327-0', '2.2.0', 'failing'],
    ['rhcos-9-6-20251023-0', '3.5.0', 'ready'],
    ['rhcos-10-2-20260601-0', '3.6.0', 'unknown'],
  ]) {
    const { bootSources } = await judged(pointer(spec, URL, CA.cert), onGcp(image), servingSecret(GOOD))
    t.equal(bootSources[0].verdict, verdict, `${image} ${spec}`)
  }
  const onAws = setWith({ ami: { id: 'ami-0abc' } })
  const report = await judged(SPEC_3, onAws, { ...onAws, metadata: { name: 'b' } }, servingSecret(GOOD))
  t.strictSame(
    report.bootSources.map(({ verdict }) => verdict),
    ['ready', 'ready'],
  )
  t.equal(
    report.notChecked.filter(({ subject }) => subject === 'bootImages').length,
    1,
    'an unnamed version is said once',
  )
})

t.test('a boot image below the limit blocks the step that enforces it', async (t) => {
  const recorded = (status) => ({
    kind: 'MachineConfiguration',
    metadata: { name: 'cluster' },
    status: { bootImageSkewEnforcementStatus: status },
  })
  const old = onGcp('rhcos-412-86-202301311551-0')
  for (const [objects, last] of [
    [[old], 'blocked'],
    [[onGcp('rhcos-413-92-202305021736-0')], 'clear'],
    [[old, recorded({ mode: 'None' })], 'clear'],
    [[old, recorded({ mode: 'Manual', manual: { ocpVersion: '4.13.0' } })], 'clear'],
    [[{ ...old, kind: 'ControlPlaneMachineSet', apiVersion: 'machine.openshift.io/v1' }], 'clear'],
    [[recorded({ mode: 'Manual', manual: { ocpVersion: '4.12.9' } })], 'blocked'],
    [[recorded({ mode: 'Manual', manual: { ocpVersion: '4.13.0', rhcosVersion: '412.86.202301311551-0' } })], 'clear'],
    [[recorded({ mode: 'Automatic', automatic: { rhcosVersion: '412.86.202301311551-0' } })], 'blocked'],
  ]) {
    const all = [...CLUSTER, userDataSecret('data', SPEC_3), ...objects]
    t.strictSame(verdictsOf(await checkDump(all, { to: '5.0' })), ['4.22 clear', `5.0 ${last}`])
  }
  const running = [...CLUSTER, clusterVersion('4.22.1'), worker('a', 'v1.35.1'), old]
  const { blockers, findings } = await checkDump(running, { to: undefined })
  t.strictSame(blockers, [], "an image's name never sets Upgradeable=False")
  t.match(
    findings.filter(({ code }) => code === 'boot-image-too-old'),
    [{ severity: 'warning' }],
  )
})

t.test('a BareMetalHost that runs, or that a Machine holds, is no boot source', async (t) => {
  const host = (spec, state) => ({
    apiVersion: 'metal3.io/v1alpha1',
    kind: 'BareMetalHost',
    metadata: { name: 'host', namespace: MACHINE_NAMESPACE },
    spec: { userData: { name: 'data' }, image: { url: 'http://a/rhcos-44.81.202004250133-0.qcow2' }, ...spec },
    status: { provisioning: { state } },
  })
  t.strictSame((await judged(SPEC_3, host({}, 'provisioned'))).bootSources, [])
  t.strictSame((await judged(SPEC_3, host({ consumerRef: { name: 'a' } }, 'provisioning'))).bootSources, [])
  const { bootSources, conditions } = await judged(SPEC_3, host({}, 'available'))
  t.match(bootSources, [{ verdict: 'failing', remedy: /deprovisions/ }])
  t.match(
    conditions.find(({ type }) => type === 'Degraded'),
    { status: 'False' },
  )
})

t.test("before 4.19 the server's CA is that of the ControllerConfig", async (t) => {
  const verdictWith = async (ca) => {
    const others = CLUSTER.filter(({ kind }) => kind !== 'ControllerConfig')
    const objects = [...others, controllerConfig({ rootCAData: btoa(ca.cert) }), SET, userDataSecret('data', SPEC_3)]
    return (await checkDump(objects)).bootSources[0].verdict
  }
  t.strictSame([await verdictWith(CA), await verdictWith(OTHER)], ['ready', 'failing'])
})

t.test('a source is not ready while its pool is broken', async (t) => {
  const broken = machineConfig('rendered-1', undefined, withFiles({ path: 'relative' }))
  const others = CLUSTER.filter(({ kind }) => kind !== 'MachineConfig')
  const { bootSources } = await checkDump([...others, broken, SET, userDataSecret('data', SPEC_3), servingSecret(GOOD)])
  t.match(bootSources, [{ verdict: 'failing', reason: /pool worker is broken/ }])
})

t.test('a must-gather has no pointer configs, and takes them from a file beside it', async (t) => {
  const redacted = { ...userDataSecret('data', {}), data: { userData: btoa('1745 bytes long') } }
  const gathered = mustGather([...CLUSTER, SET, machineSet('other', 'data'), redacted, servingSecret(GOOD)])
  const alone = await checkFiles(gathered)
  t.match(alone.bootSources[0], { verdict: 'unknown', reason: 'a must-gather never holds pointer configs' })
  t.strictSame(codesOf(alone.findings), ['note machineset-unknown'])
  t.match(alone.findings[0].remedy, `oc get secret -n ${MACHINE_NAMESPACE} data -o yaml`)
  const pointers = join(directory(), 'pointers.yaml')
  writeFileSync(pointers, yamlOf({ kind: 'List', items: [userDataSecret('data', SPEC_3)] }))
  const both = await checked({ from: [pointers, directory(gathered)] })
  t.strictSame([both.bootSources.map(({ verdict }) => verdict), both.findings], [['ready', 'ready'], []])
})

t.test('the end of the serving certificate is reported although no pointer config is seen', async (t) => {
  for (const [until, message] of [
    [-1, 'the serving certificate expired on'],
    [30, 'the serving certificate expires on'],
  ]) {
    const { findings } = await checkDump([...CLUSTER, SET, servingSecret(await serving(CA, [HOST], { until }))])
    t.match(
      findings.find(({ code }) => code === 'boot-source-expiring'),
      { message },
    )
  }
})

t.test('check exits with 1 for a failing source, and prints its reason', async (t) => {
  const objects = [...CLUSTER, SET, userDataSecret('data', SPEC_3), published(OTHER)]
  const { code, stdout } = await cli(['check', '--from', directory({ 'dump.yaml': yamlOf(...objects) })])
  t.equal(code, 1)
  t.match(stdout, /error: MachineSet set: a new machine would not join: no CA[^]*oc adm ocp-certificates/)
})
