// Ignition runs only at the first boot. The operator refuses a later change that the daemon cannot apply.
import { isDeepStrictEqual } from 'node:util'
import type { MachineConfigSpec, Pool } from '../../schemas/kubernetes.js'
import { type Finding, finding } from '../core/finding.js'
import { canonical, valueAt } from '../core/json.js'
import type { Release } from '../core/versions.js'
import type { Config } from '../ignition/index.js'
import { configAsTheOperatorReads } from './operator-view.js'
import { DAEMON_SPEC } from './operator.js'
import { traitsOf } from './releases.js'

interface Refusal {
  /** Below `spec` of the MachineConfig. */
  field: string
  change: string
  remedy?: string
  /** Its name in irreconcilableValidationOverrides. */
  override?: string
}

export const FORCE_FILE = '/run/machine-config-daemon-force'
const FIELDS_OF_CORE = ['name', 'sshAuthorizedKeys', 'passwordHash']
const ALLOW_STORAGE_CHANGES =
  'Undo the change, or allow it for new nodes with irreconcilableValidationOverrides in the MachineConfiguration.'

const FIXED_SECTIONS: Refusal[] = [
  { field: 'storage.disks', change: 'a change to disks', override: 'Disks' },
  { field: 'storage.raid', change: 'a change to RAID arrays', override: 'Raid' },
  { field: 'storage.filesystems', change: 'a change to filesystems', override: 'FileSystems' },
  {
    field: 'storage.directories',
    change: 'a change to directories',
    remedy: 'Undo the change. A file in /etc/tmpfiles.d can make the directory, and reboots the pool.',
  },
  { field: 'passwd.groups', change: 'a change to groups' },
  {
    field: 'kernelArguments',
    change: "a change to Ignition's kernel arguments",
    remedy: 'Undo the change. Use spec.kernelArguments of the MachineConfig instead, which reboots the pool.',
  },
]

const NO_CONFIG: Config = { ignition: { version: DAEMON_SPEC } }

export const daemonConfigOf = (spec: MachineConfigSpec | undefined): Config =>
  configAsTheOperatorReads(spec?.config) ?? NO_CONFIG

const sectionOf = (config: Config, field: string): unknown => canonical(valueAt(config, field.split('.')))

function refusedUsers({ passwd }: Config): Refusal[] {
  return (passwd?.users ?? []).flatMap((user): Refusal[] => {
    const refuse = (change: string): Refusal[] => [{ field: 'passwd.users', change }]
    if (user.name !== 'core') return refuse(`a change to users while there is a user other than core (${user.name})`)
    const otherFields = Object.keys(user).filter((field) => !FIELDS_OF_CORE.includes(field))
    if (otherFields.length > 0) return refuse(`a change to user core while it has ${otherFields.join(', ')}`)
    const canLogIn = user.passwordHash !== undefined || user.sshAuthorizedKeys !== undefined
    return canLogIn ? [] : refuse('a change that leaves user core with no SSH key and no password')
  })
}

function refusedInConfig(before: Config, after: Config): Refusal[] {
  const changes = (field: string): boolean => !isDeepStrictEqual(sectionOf(before, field), sectionOf(after, field))
  const refusals = FIXED_SECTIONS.filter(({ field }) => changes(field))
  if (changes('passwd.users')) refusals.push(...refusedUsers(after))
  if (changes('storage.links') && after.storage?.links) {
    refusals.push({ field: 'storage.links', change: 'a change to links, unless it removes all of them' })
  }
  if (after.storage?.files?.some(({ path }) => path === FORCE_FILE)) {
    refusals.push({ field: 'storage.files', change: `the file ${FORCE_FILE}`, remedy: 'Remove the file.' })
  }
  return refusals.map((refusal) => ({ ...refusal, field: `config.${refusal.field}` }))
}

/** Warnings for what the operator refuses when a pool with nodes goes from one MachineConfig spec to another. */
export function changesTheOperatorRefuses(
  before: MachineConfigSpec | undefined,
  after: MachineConfigSpec | undefined,
  release?: Release,
  overrides: string[] = [],
): Finding[] {
  const isAllowed = ({ override = '' }: Refusal): boolean =>
    traitsOf(release).hasStorageOverrides && overrides.includes(override)
  const hasOverrides = release !== undefined && traitsOf(release).hasStorageOverrides
  const refusals = refusedInConfig(daemonConfigOf(before), daemonConfigOf(after)).filter(
    (refusal) => !isAllowed(refusal),
  )
  if (Boolean(before?.fips) !== Boolean(after?.fips)) {
    refusals.push({
      field: 'fips',
      change: 'a change to FIPS mode',
      remedy: 'Undo the change, since FIPS mode is chosen at installation.',
    })
  }
  return refusals.map(({ field, change, remedy: usual, override }) => {
    const remedy = override && hasOverrides ? ALLOW_STORAGE_CHANGES : usual
    const place = { path: ['spec', ...field.split('.')] }
    return finding('warning', 'not-reconcilable', `on a running pool, the operator refuses ${change}`, place, remedy)
  })
}

const COUNT_OR_PERCENTAGE = /^(-?\d+)(%)?$/

/** A count, or a percentage rounded down, and at least 1. Undefined if it is neither. */
export function maxUnavailableOf({ spec }: Pool, total: number): number | undefined {
  const [, number, percent] = COUNT_OR_PERCENTAGE.exec(String(spec?.maxUnavailable ?? 1)) ?? []
  if (number === undefined) return undefined
  const count = percent ? Math.floor((Number(number) * total) / 100) : Number(number)
  return Math.max(1, count)
}
