import { gzipSync } from 'node:zlib'
import { SPECS } from '../../dist/schemas/spec.js'
import { LIMITS } from '../../dist/src/core/limits.js'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { judgePool } from '../../dist/src/lint/judge.js'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { readMachineConfig } from '../../dist/src/machineconfig/read.js'
import { translateModel } from '../../dist/src/machineconfig/translate.js'
import { ignition, machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { base64Url } from '../ignition/configs.js'

function poolOf(...configs) {
  const parts = configs.map(
    (config, index) => toMachineConfig(machineConfig(`${index}-a`, 'worker', config), { path: [] }).value,
  )
  const { merged, ofMerge } = judgePool(
    { pool: 'worker', parts },
    (part) => readMachineConfig(part, NO_OPTIONS),
    NO_OPTIONS,
  )
  return { ok: merged !== undefined, value: merged, findings: ofMerge }
}

const partitioned = (spec, partition) =>
  ignition(spec, { storage: { disks: [{ device: '/dev/vdb', partitions: [partition] }] } })

t.test('a spec 2.2 partition without a size is as much as fits in every spec', async (t) => {
  const given = { number: 1, label: 'data' }
  const { model } = poolOf(partitioned('2.2.0', given)).value
  const partitionIn = (spec) => translateModel(model, spec, NO_OPTIONS).value?.config.storage.disks[0].partitions[0]
  t.strictSame(partitionIn('2.2.0'), given)
  for (const spec of ['2.3.0', '2.4.0']) t.strictSame(partitionIn(spec), { ...given, size: 0, start: 0 }, spec)
  t.strictSame(partitionIn('3.2.0'), { ...given, sizeMiB: 0, startMiB: 0 })
})

t.test("a merged pool is in the operator's spec, unless it needs another", async (t) => {
  const specOf = (...configs) => poolOf(...configs).value?.machineConfig.spec.config.ignition.version
  const setuid = ignition(SPECS.at(-1), { storage: { files: [textFile('/a', '', { mode: 0o4755 })] } })
  const sectors = partitioned('2.2.0', { number: 1, size: 2048 })
  t.equal(specOf(ignition('2.2.0'), ignition(SPECS.at(-1))), '3.5.0')
  t.equal(specOf(setuid), '3.6.0')
  t.equal(specOf(setuid, withFiles(textFile('/a', '', { mode: 0o4755 }))), '3.5.0', 'the bits follow the last mode')
  t.equal(specOf(sectors), '2.4.0')
  t.equal(specOf(setuid, sectors), undefined)
})

t.test('gzip that is already unpacked still counts against the limit', async (t) => {
  const contents = { compression: 'gzip', source: base64Url(gzipSync(Buffer.alloc(LIMITS.unpackedBytes / 2 + 1, 'a'))) }
  const { model } = poolOf(withFiles({ path: '/a', contents })).value
  const [file] = model.storage.files
  const twice = { ...model, storage: { files: [file, { ...file, path: '/b' }] } }
  t.equal(translateModel(model, '2.2.0', NO_OPTIONS).ok, true)
  t.strictSame(
    translateModel(twice, '2.2.0', NO_OPTIONS)
      .findings.filter(({ severity }) => severity === 'error')
      .map(({ code }) => code),
    ['too-large'],
  )
})
