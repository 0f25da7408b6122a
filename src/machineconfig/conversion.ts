import type { Owner, Resource } from '../../schemas/ignition-shared.js'
import type { Config2, Entry2, File2, Unit2, User2 } from '../../schemas/ignition2.js'
import type { Config3, Directory3, File3, Unit3, User3 } from '../../schemas/ignition3.js'
import type { ReadableSpec } from '../../schemas/spec.js'
import { groupBy } from '../core/lists.js'
import { isOlder } from '../core/versions.js'
import { specOf } from '../ignition/config.js'
import { cleanPath } from '../ignition/paths.js'
import { conversionRefusals } from './conversion-limits.js'

// The operator converts each spec 2 MachineConfig to spec 3 before it merges them. It copies fields, whether or not
// they mean the same there, so this is no translation. But on a cluster it is what the nodes have, to the byte.

/** An empty text, a zero and `false` are all the same to the operator as no value. */
function withoutZeros<Section extends object>(section: Section, ...keys: (keyof Section)[]): Section {
  const zeros = keys.filter((key) => !section[key]).map((key) => [key, undefined])
  return { ...section, ...Object.fromEntries(zeros) }
}

/** The entries that share a key, with the last entry first, and so the group of the last entry first. */
const groupsFromLast = <Entry>(entries: Entry[] | undefined, keyOf: (entry: Entry) => string): Entry[][] => [
  ...groupBy((entries ?? []).toReversed(), keyOf).values(),
]

const firstOfEach = <Entry>(groups: Iterable<Entry[]>): Entry[] => [...groups].flatMap((group) => group.slice(0, 1))

function convertEntry<Entry extends Entry2>({ filesystem: _filesystem, ...entry }: Entry): Omit<Entry, 'filesystem'> {
  const convertOwner = (owner: Owner): Owner => owner && withoutZeros(owner, 'name')
  return { ...entry, path: cleanPath(entry.path), user: convertOwner(entry.user), group: convertOwner(entry.group) }
}

/** Before 2.2 a mode cannot be unset, and in 2.0 an owner cannot either. */
function withOldDefaults<Entry extends Directory3>(entry: Entry, spec: ReadableSpec): Entry {
  if (!isOlder(spec, '2.2.0')) return entry
  const withMode = { ...entry, mode: entry.mode ?? 0 }
  if (spec !== '2.0.0') return withMode
  return { ...withMode, user: { id: entry.user?.id ?? 0 }, group: { id: entry.group?.id ?? 0 } }
}

function convertFile({ append, contents, ...rest }: File2): File3 {
  const file = convertEntry(rest)
  const resource: Resource = withoutZeros({ ...contents, source: contents?.source ?? '' }, 'compression')
  if (append) return { ...file, overwrite: false, append: [resource] }
  return { ...file, overwrite: file.overwrite ?? true, contents: resource }
}

/** The last entry for a unit wins, but keeps the drop-ins of the others after its own. */
function convertUnit(fromLast: Unit2[]): Unit3[] {
  const allDropins = fromLast.flatMap(({ dropins = [] }) => dropins)
  const dropins = firstOfEach(groupBy(allDropins, ({ name }) => name).values())
  return fromLast.slice(0, 1).map(({ enable, ...unit }) => ({
    ...withoutZeros(unit, 'mask', 'contents'),
    enabled: unit.enabled ?? (enable || undefined),
    dropins: dropins.map((dropin) => withoutZeros(dropin, 'contents')),
  }))
}

/** All users are `core`. The last entry wins, but keeps the keys of the others after its own. */
function convertUser(fromLast: User2[]): User3[] {
  const keys = new Set(fromLast.flatMap(({ sshAuthorizedKeys = [] }) => sshAuthorizedKeys))
  return fromLast.slice(0, 1).map(({ create: _create, ...given }) => {
    const withTexts = withoutZeros(given, 'gecos', 'homeDir', 'primaryGroup', 'shell')
    const user = withoutZeros(withTexts, 'noCreateHome', 'noUserGroup', 'noLogInit', 'system')
    return { ...user, sshAuthorizedKeys: [...keys] }
  })
}

/** What the operator makes of a spec 2 config, in which files and units end up reversed. Undefined if it refuses. */
export function convertAsTheOperator(config: Config2): Config3 | undefined {
  const spec = specOf(config)
  if (isOlder('2.2.0', spec) || conversionRefusals(config).length > 0) return undefined
  const { ignition, passwd, storage = {}, systemd } = config
  const files = firstOfEach(groupsFromLast(storage.files, ({ path }) => path))
  return {
    ignition: {
      ...ignition,
      version: '3.0.0',
      config: { merge: ignition.config?.append, replace: ignition.config?.replace },
    },
    passwd: {
      users: groupsFromLast(passwd?.users, ({ name }) => name).flatMap(convertUser),
      groups: passwd?.groups?.map((group) => withoutZeros(group, 'passwordHash', 'system')),
    },
    storage: {
      disks: storage.disks?.map((disk) => withoutZeros(disk, 'wipeTable')),
      raid: storage.raid?.map((raid) => withoutZeros(raid, 'spares')),
      directories: storage.directories?.map((directory) => withOldDefaults(convertEntry(directory), spec)),
      files: files.map((file) => withOldDefaults(convertFile(file), spec)),
      links: storage.links?.map((link) => withoutZeros(convertEntry(link), 'hard')),
    },
    systemd: { units: groupsFromLast(systemd?.units, ({ name }) => name).flatMap(convertUnit) },
  }
}
