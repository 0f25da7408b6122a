// Tries every way to describe one partition against every kind of partition that can already be on the disk.
// What Ignition then does is modelled here, apart from the translator, as the VM's cases measured it.
import { parse, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'

const SPECS = ['2.2.0', '2.4.0', '3.2.0']

function combinations(choices) {
  let all = [{}]
  for (const [key, values] of Object.entries(choices)) {
    all = all.flatMap((partial) =>
      values.map((value) => (value === undefined ? partial : { ...partial, [key]: value })),
    )
  }
  return all
}

// A start or size of 0 stands for the one that a new partition would get.
const EXISTING = combinations({ start: [0, 8, 16], size: [0, 100, 200], label: ['', 'data', 'other'] })
const PARTITIONS = combinations({
  number: [1],
  label: [undefined, '', 'data'],
  start: [undefined, 0],
  size: [undefined, 0],
  startMiB: [undefined, 0, 8],
  sizeMiB: [undefined, 0, 100],
  wipePartitionEntry: [undefined, true],
})

function configOf(version, partition, wipeFilesystem) {
  const volume = { device: '/dev/vda1', format: 'xfs', wipeFilesystem }
  const filesystem = version < '3' ? { name: 'data', mount: volume } : volume
  const disks = [{ device: '/dev/vda', partitions: [partition] }]
  return { ignition: { version }, storage: { disks, filesystems: [filesystem] } }
}

/** What must be true of an existing partition for Ignition to keep it. */
function demandsOf(partition, version, release) {
  const { label, start, size, startMiB, sizeMiB, wipePartitionEntry } = partition
  if (version === '2.2.0') return { label: label || undefined, start: start ?? 0, size: size ?? 0 }
  if (version < '3') return { label, start, size }
  const unset = release === '2.27' && wipePartitionEntry ? 0 : undefined
  return { label, start: startMiB ?? unset, size: sizeMiB ?? unset }
}

function outcomeOf({ ignition, storage }, existing, release) {
  const [partition] = storage.disks[0].partitions
  const [filesystem] = storage.filesystems
  const demands = Object.entries(demandsOf(partition, ignition.version, release))
  const matches = demands.every(([key, value]) => value === undefined || value === existing[key])
  if (!matches) return partition.wipePartitionEntry ? 'replaced' : 'failed'
  return (filesystem.mount ?? filesystem).wipeFilesystem ? 'formatted' : 'kept'
}

const keepsData = (outcome) => outcome === 'kept' || outcome === 'failed'
const isAboutPartition = ({ severity, path }) => severity === 'note' && path.startsWith('storage.disks')

function outcomePairs(input, output) {
  return combinations({ existing: EXISTING, release: ['2.26', '2.27'] }).map(({ existing, release }) => [
    outcomeOf(input, existing, release),
    outcomeOf(output, existing, release),
  ])
}

function faultIn(input, to) {
  const { config: output, findings } = translate(input, to, { assumeBlankDisks: true })
  if (!output) return undefined
  const pairs = outcomePairs(input, output)
  const losesData = pairs.some(([before, after]) => keepsData(before) && !keepsData(after))
  const differs = pairs.some(([before, after]) => before !== after)
  const isRefused = !translate(input, to).ok

  if (losesData && !isRefused) return 'loses data without a refusal'
  if (!differs && isRefused) return 'is refused although it is exact'
  if (differs && !findings.some(isAboutPartition)) return 'differs without a note'
  if (!differs && findings.some(isAboutPartition)) return 'has a note although it is exact'
  return undefined
}

for (const { from, to } of combinations({ from: SPECS, to: SPECS })) {
  t.test(`from ${from} to ${to}, lost data is refused and any other difference is noted`, async (t) => {
    const inputs = combinations({ partition: PARTITIONS, wipeFilesystem: [false, true] })
      .map(({ partition, wipeFilesystem }) => configOf(from, partition, wipeFilesystem))
      .filter((input) => parse(input).findings.length === 0)
    const faults = inputs.flatMap((input) => {
      const fault = faultIn(input, to)
      return fault ? [`${JSON.stringify(input.storage)} ${fault}`] : []
    })
    t.ok(inputs.length >= 24)
    t.strictSame(faults, [])
  })
}

t.test('where spec 3 can stop and spec 2 cannot, whatever spec 2 would then destroy is refused', async (t) => {
  const sized = { number: 1, label: 'data', sizeMiB: 100 }
  const disk = (...others) => ({ device: '/dev/vdb', partitions: [sized, ...others] })
  const deleted = { number: 2, shouldExist: false, wipePartitionEntry: true }
  const wipedDisk = { device: '/dev/vda', wipeTable: true, partitions: [{ number: 1, label: 'fresh' }] }
  const wiped = (device) => [{ device, format: 'xfs', wipeFilesystem: true }]
  const array = (device) => [{ name: 'a', level: 'raid1', devices: [device] }]
  const reused = (device) => [{ device, format: 'xfs', path: '/var' }]
  const file = (path, overwrite) => [{ path, overwrite, contents: { source: 'data:,a' } }]
  const FRESH = '/dev/disk/by-partlabel/fresh'
  const rows = [
    [{ disks: [disk(deleted)] }, 'deletes partition 2 of /dev/vdb'],
    [{ disks: [disk({ number: 2, label: 'b', wipePartitionEntry: true })] }, 'can replace partition 2 of /dev/vdb'],
    [{ disks: [disk(), { device: '/dev/vdc', partitions: [deleted] }] }, 'deletes partition 2 of /dev/vdc'],
    [{ disks: [disk(), wipedDisk] }, 'wipes the partition table of /dev/vda'],
    [{ raid: array('/dev/vdc') }, 'adds /dev/vdc to an array'],
    [{ filesystems: wiped('/dev/vdc') }, 'formats /dev/vdc'],
    [{ filesystems: wiped('/dev/md/other') }, 'formats /dev/md/other'],
    [{ filesystems: wiped('/dev/disk/by-partlabel/data') }, 'formats /dev/disk/by-partlabel/data'],
    [{ filesystems: reused('/dev/vdb1'), files: file('/var/a', true) }, 'overwrites /var/a on a reused filesystem'],

    [{ disks: [disk({ number: 2, shouldExist: false })] }],
    [{ disks: [wipedDisk, disk()], filesystems: [...wiped(FRESH), ...wiped('/dev/vda2')] }],
    [{ disks: [disk({ label: 'fresh' })], raid: array(FRESH), filesystems: wiped('/dev/md/a') }],
    [{ disks: [disk({ label: 'fresh' })], filesystems: reused(FRESH), files: file('/var/a', true) }],
    [{ filesystems: reused('/dev/vdb1'), files: [...file('/var/a', false), ...file('/etc/a', true)] }],
  ]
  for (const [storage, action] of rows) {
    const input = { ignition: { version: '3.2.0' }, storage: { disks: [disk()], ...storage } }
    const errors = translate(input, '2.3').findings.filter(({ severity }) => severity === 'error')
    const actions = errors.map(({ message }) => message.split('spec 2 goes on and ').at(-1))
    t.strictSame(actions, action ? [action] : [], JSON.stringify(storage))
    t.ok(translate(input, '2.3', { assumeBlankDisks: true }).ok)
  }
})
