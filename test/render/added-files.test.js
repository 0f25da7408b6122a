import { createHash } from 'node:crypto'
import {
  ANNOTATIONS,
  base64,
  CONTENT,
  controllerConfig,
  ENCAPSULATED,
  GROUP,
  ignition,
  jsonOf,
  machineConfig,
  textFile,
  textOf,
  withFiles,
} from '../helpers/manifests.js'
import { annotated, gzipped, causesOf, fileAt, servedFromRendered } from '../helpers/rendering.js'
import t from '../helpers/tap.js'

const KUBELET_CA = '/etc/kubernetes/kubelet-ca.crt'

t.test('the current CAs are added, or replace old ones', async (t) => {
  const stale = withFiles({
    path: KUBELET_CA,
    mode: 0o600,
    overwrite: true,
    contents: {
      ...gzipped('old'),
      verification: { hash: `sha512-${createHash('sha512').update('old').digest('hex')}` },
    },
  })
  const { config } = await servedFromRendered(
    stale,
    '2.2.0',
    controllerConfig({ kubeAPIServerServingCAData: base64('current'), cloudProviderCAData: base64('cloud') }),
  )
  t.strictSame(fileAt(config, KUBELET_CA), {
    filesystem: 'root',
    path: KUBELET_CA,
    mode: 0o600,
    overwrite: true,
    contents: { source: 'data:,current' },
  })
  t.equal(textOf(config, '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem'), 'cloud')

  const withoutCa = controllerConfig({ kubeAPIServerServingCAData: '' })
  const kept = await servedFromRendered(withFiles(textFile(KUBELET_CA, 'own')), '3.2.0', withoutCa)
  t.equal(textOf(kept.config, KUBELET_CA), 'own')
})

t.test('kernel arguments move to the embedded MachineConfig below 3.3', async (t) => {
  const withArguments = (kernelArguments) =>
    machineConfig('rendered-1', undefined, ignition('3.4.0', { kernelArguments }), { kernelArguments: ['quiet'] })
  for (const [spec, embedded, own] of [
    ['2.2.0', ['quiet', 'nosmt']],
    ['3.2.0', ['quiet', 'nosmt']],
    ['3.3.0', ['quiet'], { shouldExist: ['nosmt'] }],
  ]) {
    const { config } = await servedFromRendered(withArguments({ shouldExist: ['nosmt'] }), spec)
    t.strictSame(
      [config.kernelArguments, ...[CONTENT, ENCAPSULATED].map((path) => jsonOf(config, path).spec.kernelArguments)],
      [own, embedded, embedded],
      spec,
    )
  }
  const refusal = await servedFromRendered(withArguments({ shouldNotExist: ['nosmt'] }), '3.2.0')
  t.strictSame(causesOf(refusal), [
    'untranslatable',
    'MachineConfig rendered-1: spec.config.kernelArguments.shouldNotExist',
  ])
  t.match(refusal.remedy, /^Ask for spec 3\.3\.0, as \/config\/worker\?spec=3\.3\.0 or /)
})

t.test('the first-boot daemon can read the embedded MachineConfig', async (t) => {
  const rows = [
    ['3.4.0', '2.2.0', '2.2.0'],
    ['3.4.0', '3.1.0', '3.1.0'],
    ['3.2.0', '3.5.0', '3.2.0'],
    ['3.6.0', '3.6.0', '3.5.0'],
    ['2.4.0', '3.4.0', '2.2.0'],
    [undefined, '3.6.0', '3.5.0'],
  ]
  for (const [own, spec, version] of rows) {
    const { config } = await servedFromRendered(
      machineConfig('rendered-1', undefined, own && ignition(own), { future: { a: 1 } }),
      spec,
    )
    t.strictSame(
      jsonOf(config, ENCAPSULATED).spec,
      { config: ignition(version), future: { a: 1 } },
      `${own} served as ${spec}`,
    )
  }
})

t.test('a pre-built image goes into the node annotations', async (t) => {
  const { config } = await servedFromRendered(
    annotated(machineConfig('rendered-1'), { [`${GROUP}/pre-built-image`]: 'registry.example.test/os@sha256:1' }),
  )
  t.strictSame(jsonOf(config, ANNOTATIONS), {
    [`${GROUP}/currentConfig`]: 'rendered-1',
    [`${GROUP}/desiredConfig`]: 'rendered-1',
    [`${GROUP}/firstPivotConfig`]: 'rendered-1',
    [`${GROUP}/currentImage`]: 'registry.example.test/os@sha256:1',
    [`${GROUP}/desiredImage`]: 'registry.example.test/os@sha256:1',
    [`${GROUP}/state`]: 'Done',
  })
})

t.test("a file that the server writes replaces the config's, with a warning", async (t) => {
  const { config, findings } = await servedFromRendered(withFiles(textFile(ANNOTATIONS, 'mine')))
  t.equal(jsonOf(config, ANNOTATIONS)[`${GROUP}/state`], 'Done')
  t.strictSame(
    findings.filter(({ code }) => code === 'ignored-field').map(({ severity, path }) => [severity, path]),
    [['warning', 'spec.config.storage.files.0']],
  )
})
