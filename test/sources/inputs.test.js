// Directories, files and must-gathers, as the commands that read them once take them.
import { join } from 'node:path'
import { Renderer } from '../../dist/src/render/renderer.js'
import { CHECKING, COMPARING } from '../../dist/src/sources/input-file.js'
import { directory, file } from '../helpers/files.js'
import { GATHER, linesOf, mustGather, namesOf, partsOf, read, snapshotOf, stored, yamlOf } from '../helpers/inputs.js'
import { controllerConfig, machineConfig, pool, renderedPool, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const saying = (name, role, text = name) => machineConfig(name, role, withFiles(textFile(`/etc/${name}`, text)))

t.test('several inputs are joined, and a file that two of them lead to counts once', async (t) => {
  const path = directory({ 'pool.yaml': pool('worker'), 'a.yaml': saying('a', 'worker') })
  const inputs = [path, join(path, 'a.yaml'), file('no-suffix', saying('b', 'worker')), [saying('c', 'worker')]]
  const snapshot = await snapshotOf(inputs)
  t.strictSame(partsOf(snapshot, 'worker'), ['a', 'b', 'c'])
  t.strictSame(snapshot.findings, [])
})

t.test('an input that is missing, empty or given twice is named', async (t) => {
  const path = directory()
  await t.rejects(read([join(path, 'nowhere')]), { message: `cannot read ${path}/nowhere: no such file or directory` })
  await t.rejects(read(['-', '-']), { exitCode: 2 })
  t.strictSame(linesOf((await snapshotOf([[]])).findings), ['error unreadable: input-0: is empty'])
  t.strictSame((await snapshotOf([path])).findings, [])
})

t.test('excluded files are not read', async (t) => {
  const path = directory({
    'a.yaml': saying('a', 'worker'),
    'chart/x.yaml': '{{ x',
    'old/a.yaml': saying('a', 'worker'),
  })
  t.equal(partsOf(await snapshotOf([path]), 'worker'), 'invalid-input')
  t.strictSame(partsOf(await snapshotOf([path], { exclude: ['chart', 'old/*.yaml'] }), 'worker'), ['a'])
})

t.test('built-in pools', async (t) => {
  const poolsOf = async (objects, reading) => namesOf((await snapshotOf([objects], reading)).pools)
  const roles = [saying('m', 'master'), saying('w', 'worker')]
  t.strictSame(await poolsOf(roles), ['master', 'worker'])
  t.strictSame(await poolsOf([saying('w', 'worker'), saying('i', 'infra')]), ['worker'], 'only for roles in use')
  t.strictSame(await poolsOf([...roles, pool('infra')]), ['infra'], 'not for rendering, once a pool is given')
  t.strictSame(await poolsOf([...roles, pool('infra')], COMPARING), ['infra', 'master', 'worker'])
  t.strictSame(await poolsOf([...roles, pool('worker')], CHECKING), ['worker', 'master'])
})

t.test('a host config is no part of a pool, even of one that selects it', async (t) => {
  const host = saying('host-a', 'worker')
  host.metadata.labels['machine-config-server/host'] = 'a'
  const snapshot = await snapshotOf([[saying('a', 'worker'), host]])
  t.strictSame(partsOf(snapshot, 'worker'), ['a'])
  t.strictSame(namesOf(snapshot.machineConfigs), ['a', 'host-a'])
})

t.test('objects that share a name', async (t) => {
  const [one, other] = [saying('a', 'worker', 'one'), saying('a', 'worker', 'other')]
  for (const inputs of [
    [[one], [other]],
    [[one], [one]],
    [[stored(one)], [stored(other)]],
    [[stored(one), other]],
    [[stored(one)], [other], [other]],
  ]) {
    const { code, findings } = (await snapshotOf(inputs)).recipeFor('worker')
    t.strictSame([code, findings.map((found) => found.code)], ['invalid-input', ['duplicate-name']])
  }
  t.strictSame(partsOf(await snapshotOf([[stored(one)], [stored(one)]]), 'worker'), ['a'], 'dumps may overlap')

  for (const [inputs, given, dumped] of [
    [[[stored(one)], [other]], 'input-1', 'input-0'],
    [[[other], [stored(one)]], 'input-0', 'input-1'],
  ]) {
    const { machineConfigs, findings } = await snapshotOf(inputs)
    t.strictSame(
      machineConfigs.map(({ value }) => value.spec.config),
      [other.spec.config],
    )
    t.strictSame(linesOf(findings), [
      `note duplicate-name: ${given}:1: MachineConfig a: takes the place of the dumped object in ${dumped}`,
    ])
  }
})

t.test('files that are not MachineConfigs, but may stand for some, are named', async (t) => {
  const path = directory({
    'a.bu': 'variant: openshift\nversion: {{ x }}\n',
    'butane.yaml': 'variant: openshift\n',
    'container-linux.yaml': 'passwd:\n  users:\n    - name: core\n      ssh_authorized_keys: [key]\n',
    'flux.yaml': 'kind: Kustomization\nspec: {path: ./apps}\n',
    'kubelet.yaml': 'kind: KubeletConfig\nspec: {}\n',
    'kustomization.yaml': 'resources:\n  - a.yaml\n',
    'other-controller.yaml': 'kind: ControllerConfig\nmetadata: {name: other}\n',
    'spec-1.json': { ignitionVersion: 1 },
    'typo.yaml': 'kind: Machineconfig\n',
  })
  const { findings } = await snapshotOf([path])
  t.strictSame(linesOf(findings, path), [
    'warning ignored-object: a.bu: this is a Butane config, which is not read',
    'warning ignored-object: container-linux.yaml:1: this is no MachineConfig, but a Container Linux Config',
    'warning ignored-object: kubelet.yaml:1: only the operator can turn a KubeletConfig into a MachineConfig',
    'note ignored-object: kustomization.yaml:1: ' +
      'this is a kustomization, and its resources, patches and labels are not applied',
    'warning ignored-object: other-controller.yaml:1: ' +
      'only the ControllerConfig named machine-config-controller is used',
    'warning ignored-object: spec-1.json:1: ' +
      'this is no MachineConfig, but an Ignition config of spec 1, which cannot be read',
    'error invalid-field: typo.yaml:1: kind: must be one of MachineConfig, MachineConfigPool, ControllerConfig',
    'warning ignored-object: butane.yaml:1: this is a Butane config, which is not read',
  ])
  t.match(findings[3].remedy, /: kustomize build \. \| machine-config-server check --from -$/)
})

t.test('a misplaced field of a MachineConfig is told where it belongs', async (t) => {
  const misplaced = { ...machineConfig('a', 'worker', undefined, { storage: {}, labels: {} }), kernelArguments: ['a'] }
  const [{ findings }] = (await snapshotOf([[misplaced]])).machineConfigs
  t.strictSame(
    findings.map(({ path, remedy }) => [path, remedy]),
    [
      ['kernelArguments', 'Check the indentation: kernelArguments belongs under spec.'],
      ['spec.labels', 'Check the indentation: labels belongs under metadata.'],
      ['spec.storage', 'Check the indentation: Ignition fields belong under spec.config.'],
    ],
  )
})

t.test('of a must-gather, only the inputs are read', async (t) => {
  const objects = [renderedPool('worker', 'rendered-new'), saying('rendered-new'), saying('rendered-old')]
  const path = directory({
    ...mustGather(objects),
    ...mustGather(objects, 'must-gather.local.1/second-image'),
    [`${GATHER}/namespaces/a/core/configmaps.yaml`]: '{{ broken',
    [`${GATHER}/cluster-scoped-resources/core/persistentvolumes/a.yaml`]: '{{ broken',
    [`${GATHER}/etcd_info/status.json`]: 'not JSON',
    'must-gather.local.1/third-image/ceph/status.json': 'not JSON',
  })
  for (const input of [path, join(path, 'must-gather.local.1'), join(path, GATHER)]) {
    const snapshot = await snapshotOf([input])
    t.strictSame(snapshot.findings, [])
    t.strictSame(namesOf(snapshot.machineConfigs), ['rendered-new'])
    t.strictSame(partsOf(snapshot, 'worker'), ['rendered-new'])
  }

  const beside = directory({ ...mustGather([pool('worker')]), 'a.yaml': saying('a', 'worker') })
  t.strictSame(partsOf(await snapshotOf([beside]), 'worker'), ['a'], 'files beside it are read')
  const lookalike = directory({ 'cluster-scoped-resources/machines/a.yaml': saying('a', 'worker') })
  t.strictSame(partsOf(await snapshotOf([lookalike]), 'worker'), ['a'], 'the name of a folder does not make one')
})

t.test('redacted contents are never rendered, and only check takes them', async (t) => {
  const gone = { _REDACTED: 'This field has been redacted', length: 12 }
  const units = (unit) => ({ ...withFiles(), systemd: { units: [{ name: 'a.service', ...unit }] } })
  const rows = [
    [[machineConfig('a', 'worker', withFiles({ path: '/a', contents: gone }))], 'spec.config.storage.files.0.contents'],
    [[machineConfig('a', 'worker', units({ contents: gone }))], 'spec.config.systemd.units.0.contents'],
    [
      [machineConfig('a', 'worker', units({ dropins: [{ name: 'a.conf', contents: gone }] }))],
      'spec.config.systemd.units.0.dropins.0.contents',
    ],
    [
      [saying('a', 'worker'), controllerConfig({ kubeAPIServerServingCAData: gone })],
      'spec.kubeAPIServerServingCAData',
    ],
  ]
  for (const [objects, path] of rows) {
    for (const reading of [undefined, COMPARING]) {
      const { findings } = (await snapshotOf([objects], reading)).recipeFor('worker')
      t.strictSame(
        findings.map((found) => [found.code, found.path]),
        [['redacted', path]],
      )
    }
    const { snapshot } = await read([objects], CHECKING)
    t.strictSame([partsOf(snapshot, 'worker'), snapshot.findings], [['a'], []])
  }
  const unused = [saying('a', 'worker'), controllerConfig({ rootCAData: gone })]
  t.strictSame(partsOf(await snapshotOf([unused]), 'worker'), ['a'], 'a field that is not served does not matter')
})

t.test('a merged pool with a kubeconfig gets a warning', async (t) => {
  const bootstrapKubeconfig = file('kubeconfig', yamlOf({ kind: 'Config' }))
  const rendered = [renderedPool('master', 'rendered-1'), saying('rendered-1')]
  const merged = [pool('worker'), saying('a', 'worker')]
  t.strictSame(linesOf((await snapshotOf([rendered, merged], { bootstrapKubeconfig })).findings), [
    'warning unknown-to-cluster: a merged pool (worker) gets a config name that no cluster knows, ' +
      'so a node that joins with this kubeconfig becomes Degraded',
  ])
  t.strictSame((await snapshotOf([rendered], { bootstrapKubeconfig })).findings, [])
  t.strictSame((await snapshotOf([merged])).findings, [])
})

t.test("a mistake in a host config's metadata stops only that host", async (t) => {
  const [HOST, MACS] = ['machine-config-server/host', 'machine-config-server/macs']
  const mac = '52:54:00:00:00:02'
  for (const [metadata, query, path] of [
    [{ name: 'h', labels: { [HOST]: 'a' }, annotations: { [MACS]: [mac] } }, { mac }, `metadata.annotations.${MACS}`],
    [
      { name: 'h', labels: { [HOST]: 'a' }, annotations: { [MACS]: 525400000002 } },
      { mac },
      `metadata.annotations.${MACS}`,
    ],
    [{ name: 'h', labels: { [HOST]: 101 } }, { name: '101' }, `metadata.labels.${HOST}`],
    [{ labels: { [HOST]: 'a' } }, { name: 'a' }, 'metadata.name'],
  ]) {
    const snapshot = await snapshotOf([[saying('a', 'worker'), { ...saying('h'), metadata }]])
    const { current } = new Renderer({ snapshot: () => snapshot })
    t.equal(current.machine('worker').ok, true)
    t.strictSame(
      current.machine('worker', query).findings.map((found) => found.path),
      [path],
    )
  }
})
