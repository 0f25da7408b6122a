import { account, type Resource } from '../../schemas/ignition-shared.js'
import { type ReadableSpec, SPECS } from '../../schemas/spec.js'
import { isObject } from '../core/json.js'
import { addTo } from '../core/lists.js'
import { isOlder, sameMajor } from '../core/versions.js'
import { isBlank, visitSections } from './config.js'

/** A field, or one kind of value in a field, that only some specs have. */
export interface Feature {
  /** Paths without list indexes. */
  fields: string[]
  /** The first spec of each major that has it. A major that is not listed never has it. */
  since: ReadableSpec[]
  /** Narrows the feature to some values of the field. */
  values?: { name: string; test: RegExp }
  /** A value that asks for what a spec without the field does anyway. */
  idle?: (value: unknown) => boolean
  /** How to write the value for a spec without the field, where there is a way. */
  advice?: (key: string, value: unknown) => string
}

const REFERENCES = [
  'ignition.config.merge',
  'ignition.config.append',
  'ignition.config.replace',
  'ignition.security.tls.certificateAuthorities',
]
export const RESOURCES = [...REFERENCES, 'storage.files.contents', 'storage.files.append', 'storage.luks.keyFile']
const ENTRIES = ['storage.files', 'storage.directories', 'storage.links']

const within = (parents: string | string[], ...keys: string[]): string[] =>
  [parents].flat().flatMap((parent) => keys.map((key) => `${parent}.${key}`))
const is =
  (idle: unknown) =>
  (value: unknown): boolean =>
    value === idle
const PARTITION = 'storage.disks.partitions'
const SOURCES = within(RESOURCES, 'source')

const NEGATIVE_NUMBER = /^-/
const CUSTOM_PIN = /^(?!(tpm2|tang|sss|)$)/
export const SECTORS_PER_MIB = 2048

function inMiB(key: string, sectors: unknown): string {
  const exact = Number(sectors) / SECTORS_PER_MIB
  const rounding = Number.isInteger(exact) ? '' : ', which is rounded up'
  return (
    `The ${key} is in sectors, whose size depends on the disk. With 512-byte sectors, ` +
    `write ${key}MiB: ${Math.ceil(exact)}${rounding}, in spec 2.3 or later.`
  )
}

const FEATURES: Feature[] = [
  { since: ['2.0.0'], fields: within(PARTITION, 'size', 'start'), idle: is(0), advice: inMiB },
  { since: ['2.0.0'], fields: SOURCES, values: { name: 'an oem: source', test: /^oem:/i } },

  {
    since: ['2.1.0', '3.0.0'],
    fields: ['storage.directories', 'storage.links', 'systemd.units.enabled', 'ignition.timeouts', `${PARTITION}.guid`],
  },
  { since: ['2.1.0', '3.0.0'], fields: within('storage.files', 'user.name', 'group.name') },
  { since: ['2.1.0', '3.0.0'], fields: within('passwd.users', ...Object.keys(account)) },
  { since: ['2.1.0'], fields: within('storage.filesystems.mount', 'wipeFilesystem', 'label', 'uuid', 'options') },
  {
    since: ['2.1.0'],
    fields: ['storage.filesystems.mount.format'],
    values: { name: 'format vfat or swap', test: /^(vfat|swap)$/ },
  },
  { since: ['2.1.0', '3.0.0'], fields: SOURCES, values: { name: 'a tftp: or s3: source', test: /^(tftp|s3):/i } },
  {
    since: ['2.1.0', '3.0.0'],
    fields: [...within(PARTITION, 'size', 'start'), 'passwd.groups.gid', 'passwd.users.create.uid'],
    values: { name: 'a negative number', test: NEGATIVE_NUMBER },
  },

  {
    since: ['2.2.0', '3.0.0'],
    fields: [...within(ENTRIES, 'overwrite'), 'storage.files.append', 'ignition.security', 'storage.raid.options'],
  },
  { since: ['2.2.0'], fields: ['networkd.units.dropins'] },

  { since: ['2.3.0', '3.0.0'], fields: within(PARTITION, 'sizeMiB', 'startMiB'), idle: is(0) },
  { since: ['2.3.0', '3.0.0'], fields: within(PARTITION, 'shouldExist'), idle: is(true) },
  { since: ['2.3.0', '3.0.0'], fields: within(PARTITION, 'wipePartitionEntry'), idle: is(false) },

  { since: ['2.4.0', '3.1.0'], fields: ['ignition.proxy', ...within(RESOURCES, 'httpHeaders')] },

  { since: ['3.1.0'], fields: ['storage.filesystems.mountOptions'] },
  { since: ['3.1.0'], fields: within(REFERENCES, 'compression'), idle: is('') },
  {
    since: ['3.1.0'],
    fields: within(RESOURCES, 'verification.hash'),
    values: { name: 'a sha256 hash', test: /^sha256-/ },
  },

  { since: ['3.2.0'], fields: ['storage.luks'] },
  { since: ['3.2.0'], fields: within(PARTITION, 'resize'), idle: is(false) },
  { since: ['3.2.0'], fields: within(['passwd.users', 'passwd.groups'], 'shouldExist'), idle: is(true) },
  { since: ['3.2.0'], fields: SOURCES, values: { name: 'a gs: source', test: /^gs:/i } },

  { since: ['3.3.0'], fields: ['kernelArguments'] },
  { since: ['3.3.0'], fields: ['storage.filesystems.format'], values: { name: 'format none', test: /^none$/ } },

  { since: ['3.4.0'], fields: within('storage.luks', 'discard', 'openOptions'), idle: is(false) },
  { since: ['3.4.0'], fields: ['storage.luks.clevis.tang.advertisement'], idle: is('') },
  { since: ['3.4.0'], fields: SOURCES, values: { name: 'an arn: source', test: /^arn:/i } },

  { since: ['3.5.0'], fields: ['storage.luks.cex'], idle: (cex) => isObject(cex) && !cex.enabled },

  {
    since: ['3.6.0'],
    fields: ['storage.luks.clevis.custom.pin'],
    values: { name: 'a pin other than tpm2, tang or sss', test: CUSTOM_PIN },
  },
]

/** Older specs accept setuid, setgid and sticky bits and ignore them. */
export const SPECIAL_BITS_SINCE: ReadableSpec = '3.6.0'

const BY_FIELD = new Map<string, Feature[]>()
for (const feature of FEATURES) for (const field of feature.fields) addTo(BY_FIELD, field, feature)

export const specHas = (spec: ReadableSpec, { since }: Feature): boolean =>
  since.some((first) => sameMajor(first, spec) && !isOlder(spec, first))

function coversValue({ values }: Feature, value: unknown): boolean {
  if (!values) return true
  return (typeof value === 'string' || typeof value === 'number') && values.test.test(String(value))
}

/** The features that this value of this field uses. */
export const featuresOf = (field: string, value: unknown): Feature[] =>
  BY_FIELD.get(field)?.filter((feature) => coversValue(feature, value)) ?? []

/** The feature that `spec` lacks for this value of this field, if there is one. */
export const lackedBy = (spec: ReadableSpec, field: string, value: unknown): Feature | undefined =>
  BY_FIELD.get(field)?.find((feature) => coversValue(feature, value) && !specHas(spec, feature))

export const isIdle = (feature: Feature, value: unknown): boolean => isBlank(value) || (feature.idle?.(value) ?? false)

/** The spec nearest to `spec` that has a feature which `spec` lacks. */
export function nearestWith({ since }: Feature, spec: ReadableSpec): ReadableSpec {
  const [first = spec] = since
  const [oldestWritten] = SPECS
  const inOtherMajor = isOlder(first, oldestWritten) ? oldestWritten : first
  return since.find((candidate) => sameMajor(candidate, spec)) ?? inOtherMajor
}

/** Everything in a config that has a `source`: file contents, key files, child configs and certificate authorities. */
export function resourcesOf(config: object): Resource[] {
  const resources: Resource[] = []
  visitSections(config, (section, field) => {
    if (RESOURCES.includes(field)) resources.push(section)
  })
  return resources
}
