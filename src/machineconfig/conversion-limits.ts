import type { Config2, Storage2 } from '../../schemas/ignition2.js'
import type { Place } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import { entriesOf, isBlank, specOf } from '../ignition/config.js'
import { originOf } from '../ignition/origin.js'
import { cleanPath } from '../ignition/paths.js'

// Where the operator's conversion of spec 2 fails, and what it leaves out or changes without a word.

/** A part of a config, and what it is in a few words. */
export interface Part {
  place: Place
  what: string
}

const partAt = (holder: object, what: string): Part => ({ place: originOf(holder), what })

function* repeatedPaths({ directories = [], files = [], links = [] }: Storage2): Generator<Part> {
  // Of files that spell their path alike, the operator takes the last.
  const lastFiles = [...new Map(files.map((file) => [file.path, file])).values()]
  const byPath = groupBy(entriesOf({ directories, files: lastFiles, links }), ({ path }) => cleanPath(path))
  for (const [path, [, second]] of byPath) {
    if (second) yield partAt(second, `two entries for ${path}`)
  }
}

/** The operator compares text and not segments, so to it /etc/ab lies below a link at /etc/a. */
function* pathsAfterLinks(storage: Storage2): Generator<Part> {
  const linkPaths = new Set(storage.links?.map(({ path }) => cleanPath(path)))
  const lengths = [...new Set([...linkPaths].map(({ length }) => length))]
  for (const entry of entriesOf(storage)) {
    const path = cleanPath(entry.path)
    const length = lengths.find((shorter) => shorter < path.length && linkPaths.has(path.slice(0, shorter)))
    if (length !== undefined) yield partAt(entry, `${path}, since it begins like the link ${path.slice(0, length)}`)
  }
}

function* repeatedDropins({ systemd }: Config2): Generator<Part> {
  const lastUnits = new Map(systemd?.units?.map((unit) => [unit.name, unit]))
  for (const { name: unit, dropins = [] } of lastUnits.values()) {
    for (const [name, [, second]] of groupBy(dropins, (dropin) => dropin.name)) {
      if (second) yield partAt(second, `two drop-ins named ${name} in ${unit}`)
    }
  }
}

export function conversionRefusals(config: Config2): Part[] {
  const { networkd, passwd, storage = {} } = config
  const otherUsers = (passwd?.users ?? []).filter(({ name }) => name !== 'core')
  const partitioned = (storage.disks ?? []).filter(({ partitions }) => partitions?.length)
  const otherFilesystems = (storage.filesystems ?? []).filter(({ name }) => name !== 'root')
  return [
    ...otherUsers.map((user) => partAt(user, `a user other than core (${user.name})`)),
    ...(networkd?.units ?? []).map((unit) => partAt(unit, `a networkd unit (${unit.name})`)),
    ...partitioned.map((disk) => partAt(disk, `partitions, which ${disk.device} has`)),
    ...otherFilesystems.map((filesystem) => partAt(filesystem, 'a filesystem other than root')),
    ...repeatedPaths(storage),
    ...pathsAfterLinks(storage),
    ...repeatedDropins(config),
  ]
}

/** For a config that the operator converts. */
export function* partsLostInConversion({ passwd, storage = {} }: Config2): Generator<Part> {
  for (const filesystem of storage.filesystems ?? []) yield partAt(filesystem, 'the filesystem named root')
  for (const entry of entriesOf(storage).filter(({ filesystem }) => filesystem !== 'root')) {
    yield { place: originOf(entry, 'filesystem'), what: `the filesystem name of ${entry.path}` }
  }
  const users = passwd?.users ?? []
  for (const user of users) {
    const { name: _name, sshAuthorizedKeys: _keys, create, ...account } = user
    if (create && !isBlank(create)) yield partAt(create, 'the create section of a user')
    if (user !== users.at(-1) && !isBlank(account)) yield partAt(user, 'all but the keys of an earlier entry for core')
  }
}

/** Where the operator's conversion builds another machine than this server does from the same MachineConfig. */
export function* partsReadDifferently(config: Config2): Generator<Part> {
  const { directories = [], files = [] } = config.storage ?? {}
  const canLeaveModesUnset = specOf(config) === '2.2.0'
  for (const entry of (canLeaveModesUnset ? directories : files).filter(({ mode }) => mode === undefined)) {
    const modes = canLeaveModesUnset ? '0755 and not 0000' : '0000 and not 0644'
    yield partAt(entry, `gives ${entry.path} mode ${modes}`)
  }
  for (const unit of (config.systemd?.units ?? []).filter(({ enable, enabled }) => enable && enabled === false)) {
    yield partAt(unit, `disables ${unit.name}, where Ignition lets enable win over enabled`)
  }
}
