// Tries every way to describe one partition against every kind of partition that can already be on the disk.
// What Ignition then does is modelled here, apart from the translator, as the VM's cases measured it.
import { mayBePartition } from '../../dist/src/ignition/disks/device-names.js'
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

t.test('a device counts as the partition unless its name shows otherwise', async (t) => {
  const partition = { number: 5, label: 'var', guid: '8A7A6E26-5E8F-4CCA-A654-46215D4696AC' }
  const bare = { number: 5 }
  const rows = [
    ['/dev/vda', partition, '/dev/vda5', true],
    ['/dev/vda', partition, '/dev//vda5', true],
    ['/dev/vda', partition, '/dev/vda', true],
    ['/dev/vda', partition, '/dev/vda4', false],
    ['/dev/vda', partition, '/dev/vdb5', false],
    ['/dev/vda', partition, '/dev/vdb', false],
    ['/dev/nvme0n1', partition, '/dev/nvme0n1p5', true],
    ['/dev/nvme0n1', partition, '/dev/nvme0n15', false],
    ['/dev/disk/by-id/coreos-boot-disk', partition, '/dev/sdb5', true],
    ['/dev/disk/by-id/coreos-boot-disk', partition, '/dev/sdb', false],
    ['/dev/vda', partition, '/dev/disk/by-path/pci-0000:01:00.0-part5', true],
    ['/dev/vda', partition, '/dev/disk/by-id/wwn-0x5-part4', false],
    ['/dev/vda', partition, '/dev/disk/by-id/wwn-0x5', false],
    ['/dev/vda', partition, '/dev/disk/by-id/dm-name-mpatha5', true],
    ['/dev/vda', partition, '/dev/disk/by-partlabel/var', true],
    ['/dev/vda', partition, '/dev/disk/by-partlabel/log', false],
    ['/dev/vda', bare, '/dev/disk/by-partlabel/log', true],
    ['/dev/vda', bare, '/dev/disk/by-partlabel/neighbour', false],
    ['/dev/vda', partition, '/dev/disk/by-partuuid/8a7a6e26-5e8f-4cca-a654-46215d4696ac', true],
    ['/dev/vda', partition, '/dev/disk/by-partuuid/00000000-5e8f-4cca-a654-46215d4696ac', false],
    ['/dev/vda', bare, '/dev/disk/by-partuuid/00000000-5e8f-4cca-a654-46215d4696ac', true],
    ['/dev/vda', partition, '/dev/disk/by-label/anything', true],
    ['/dev/vda', partition, '/dev/mapper/mpatha5', true],
    ['/dev/vda', partition, '/dev/md/data', false],
  ]
  for (const [device, given, name, expected] of rows) {
    const disk = { device, partitions: [given, { number: 6, label: 'neighbour' }] }
    t.equal(mayBePartition(name, disk, given), expected, `${name} and partition 5 of ${device}`)
  }
})
