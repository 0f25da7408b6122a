// No field can fall through. Each field of the schemas is set alone and translated to every spec, and its fate
// must be what fixtures/translation/fields.json says, one letter for each of SPECS:
//   c  carried: the output has its value in the same field, or where MOVED_* says, or has what REWRITTEN says
//   r  refused, by its own path or that of its section
//   -  without effect, which must be explained in IDLE
// A new field fails here until it has a row, which is the moment to give it one in src/ignition/features.ts too.
import { readFileSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { config2 } from '../../dist/schemas/ignition2.js'
import { config3 } from '../../dist/schemas/ignition3.js'
import { parse, SPECS, translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'

const expected = JSON.parse(readFileSync(new URL('../fixtures/translation/fields.json', import.meta.url), 'utf8'))

const IDLE = {
  'storage.disks.partitions.wipePartitionEntry': 'spec 2 has nothing to compare in a partition with only a number',
  'storage.filesystems.name': 'spec 3 has no names, and no node uses this one',
  'storage.filesystems.path': 'spec 2 takes it as mounted already, and no node uses it',
}

/** Where the other major keeps a field: the start of the field in the input, and in the output. */
const MOVED_DOWN = [
  ['ignition.config.merge.', 'ignition.config.append.'],
  ['storage.files.append.', 'storage.files.contents.'],
  ['storage.filesystems.', 'storage.filesystems.mount.'],
]
const MOVED_UP = [
  ['ignition.config.append.', 'ignition.config.merge.'],
  ['storage.filesystems.mount.create.force', 'storage.filesystems.wipeFilesystem'],
  ['storage.filesystems.mount.create.', 'storage.filesystems.'],
  ['storage.filesystems.mount.', 'storage.filesystems.'],
  ['passwd.users.create.', 'passwd.users.'],
]

/** What the other major has in place of a field: by the input's major and field, another field and its value. */
const REWRITTEN = {
  2: {
    'systemd.units.enable': ['systemd.units.enabled', true],
    'storage.files.append': ['storage.files.append.source', 'https://a.example.test/a'],
    'networkd.units.name': ['storage.files.path', '/etc/systemd/network/b.network'],
    'networkd.units.contents': ['storage.files.contents.source', 'data:,%5BB%5D'],
    'networkd.units.dropins.name': ['storage.files.path', '/etc/systemd/network/a.network.d/b.conf'],
    'networkd.units.dropins.contents': ['storage.files.contents.source', 'data:,%5BB%5D'],
  },
  3: { 'storage.filesystems.path': ['storage.filesystems.name', '/b'] },
}

const REMOTE = { source: 'https://a.example.test/a' }
const LIST_INDEX = /\.\d+/g
const GUID = '01234567-89ab-cdef-0123-456789abcdef'

/** The least that each section needs to be valid, by its key. */
function leastOf(key, parent, spec2) {
  const node = { path: '/a', ...(spec2 && { filesystem: 'root' }) }
  const volume = { device: '/dev/a', format: 'xfs' }
  return {
    ignition: { version: spec2 ? '2.4.0' : SPECS.at(-1) },
    ...Object.fromEntries(
      ['append', 'merge', 'replace', 'certificateAuthorities', 'contents', 'keyFile'].map((resource) => [
        resource,
        REMOTE,
      ]),
    ),
    httpHeaders: { name: 'A', value: 'a' },
    users: { name: 'a' },
    groups: { name: 'a' },
    disks: { device: '/dev/a' },
    partitions: { number: 1 },
    raid: { name: 'a', level: 'raid1', devices: ['/dev/a'] },
    luks: { name: 'a', device: '/dev/a' },
    tang: { url: REMOTE.source, thumbprint: 'a' },
    custom: { pin: 'tpm2', config: 'a' },
    filesystems: spec2 ? { name: 'a', mount: volume } : volume,
    mount: volume,
    directories: node,
    files: { ...node, contents: REMOTE },
    links: { ...node, target: '/c' },
    units: { name: parent === 'networkd' ? 'a.network' : 'a.service', contents: '[A]' },
    dropins: { name: 'a.conf', contents: '[A]' },
  }[key]
}

/** Values that ask for something, by the end of `MAJOR:FIELD`. */
const SAMPLES = [
  // In spec 2 a file is overwritten unless it says otherwise.
  [/^2:storage\.files\.overwrite$/, false],
  [/(source|url|Proxy)$/, 'https://b.example.test/b'],
  [/(path|device|devices|target|homeDir)$/, '/b'],
  [/hash$/, `sha512-${'0'.repeat(128)}`],
  [/compression$/, 'gzip'],
  [/[gG]uid$/, GUID],
  [/format$/, 'ext4'],
  [/level$/, 'raid5'],
  [/pin$/, 'sss'],
  [/advertisement$/, '{}'],
  [/contents$/, '[B]'],
  [/dropins\.name$/, 'b.conf'],
  [/networkd\.units\.name$/, 'b.network'],
  [/systemd\.units\.name$/, 'b.service'],
  [/(partitions|users|groups)\.shouldExist$/, false],
  [/\.(size|start)$/, 2048],
]
const ANY = { string: 'b', number: 7, boolean: true }

/** Each field, with a config that sets it and one that does not. */
function* samplesOf(schema, keys, spec2) {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) {
    yield* samplesOf(schema.unwrap(), keys, spec2)
  } else if (schema instanceof z.ZodArray) {
    for (const { set, unset, ...sample } of samplesOf(schema.element, keys, spec2)) {
      yield { ...sample, set: [set], unset: unset && [unset] }
    }
  } else if (schema instanceof z.ZodObject) {
    const least = keys.length ? leastOf(keys.at(-1), keys.at(-2), spec2) : { ignition: leastOf('ignition', '', spec2) }
    for (const [key, inner] of Object.entries(schema.shape)) {
      for (const { field, value, set, unset } of samplesOf(inner, [...keys, key], spec2)) {
        // A spec 2 filesystem has either a path or a mount.
        const base = spec2 && field === 'storage.filesystems.path' && key === 'path' ? { name: 'a', path: '/a' } : least
        yield { field, value, set: { ...base, [key]: set }, unset: { ...base, ...(unset && { [key]: unset }) } }
      }
    }
  } else if (keys.join('.') !== 'ignition.version') {
    const field = keys.join('.')
    const value = SAMPLES.find(([pattern]) => pattern.test(`${spec2 ? 2 : 3}:${field}`))?.[1] ?? ANY[schema.type]
    yield { field, value, set: value }
  }
}

const valuesAt = (config, field) =>
  field.split('.').reduce((values, key) => values.flatMap((value) => value?.[key] ?? []), [config])

/** The field and value that the output must have for a sample. */
function counterpartOf({ field, value, set }, to) {
  const major = set.ignition.version[0]
  if (major === to[0]) return [field, value]
  if (REWRITTEN[major][field]) return REWRITTEN[major][field]
  const moves = major === '2' ? MOVED_UP : MOVED_DOWN
  const [from, moved] = moves.find(([start]) => field.startsWith(start)) ?? ['', '']
  return [field.replace(from, moved), value]
}

function isCarried(sample, output, to) {
  const [field, value] = counterpartOf(sample, to)
  const count = (config) => valuesAt(config, field).filter((found) => found === value).length
  return count(output) > count(translate(sample.unset, to).config)
}

function fateOf(sample, to) {
  const { field, set, unset } = sample
  if (!parse(set).ok) return '?'
  const result = translate(set, to)
  if (result.ok && isCarried(sample, result.config, to)) return 'c'
  if (result.ok) return isDeepStrictEqual(result.config, translate(unset, to).config) ? '-' : '?'
  // Without `needs`, it was only the last check of the output that stopped the field.
  const isNamed = ({ path = '', needs, code }) =>
    (needs || code === 'needs-fs-map') && `${field}.`.startsWith(`${path.replace(LIST_INDEX, '')}.`)
  return result.findings.some(isNamed) ? 'r' : '?'
}

for (const [major, schema] of Object.entries({ 2: config2, 3: config3 })) {
  t.test(`every field of spec ${major}`, async (t) => {
    const fates = [...samplesOf(schema, [], major === '2')].map((sample) => [
      sample.field,
      SPECS.map((to) => fateOf(sample, to)).join(''),
    ])
    t.strictSame(Object.fromEntries(fates), expected[major])
    t.strictSame(
      fates.filter(([field, fate]) => fate.includes('?') || (fate.includes('-') && !(major === '2' && IDLE[field]))),
      [],
      'none is lost',
    )
  })
}
