// A config's units as systemd reads them, and the order in which it starts them.
import { posix } from 'node:path'
import type { Place } from '../core/finding.js'
import { addTo, groupBy } from '../core/lists.js'
import { originOf } from '../ignition/origin.js'
import { UNIT_DIRECTORY, unitFilesOf } from '../ignition/paths.js'
import { bytesOf, filesOf } from './parts.js'
import { BOOT_ORDER } from './rhcos.js'
import type { Subject } from './rule.js'

export interface LoadedUnit {
  name: string
  /** False if the config has only drop-ins for it. */
  isWhole: boolean
  isEnabled: boolean
  /** The values of each setting, such as `Unit.After`, in the order in which they count. */
  settings: Map<string, string[]>
  /** Where the config last writes to it. */
  place: Place
}

const UNIT_FILE = new RegExp(`^${UNIT_DIRECTORY}/([^/]+?)(\\.d/[^/]+\\.conf)?$`)
const COMMENT_LINE = /^[ \t]*[#;].*\n?/gm
const NO = /^(no|false|off|0|n|f)$/i
const NETWORK_MOUNT = /\b(_netdev|nfs4?|cifs|smb3|ceph|glusterfs|(fuse\.)?sshfs|gfs2|lustre)\b/
/** A target starts after the units that it wants, unless it has no default dependencies itself. */
const TARGETS_THAT_WAIT = ['multi-user.target', 'network-online.target']

function settingsIn(texts: string[]): Map<string, string[]> {
  const settings = new Map<string, string[]>()
  for (const text of texts) {
    let section = ''
    for (const line of text
      .replace(COMMENT_LINE, '')
      .replace(/\\\r?\n/g, ' ')
      .split('\n')) {
      section = /^\s*\[(\w+)\]/.exec(line)?.[1] ?? section
      const [, key, value = ''] = /^\s*(\w+)\s*=(.*)/.exec(line) ?? []
      if (key) addTo(settings, `${section}.${key}`, value.trim())
    }
  }
  return settings
}

/** Units and drop-ins count whether they are given as such or as files. */
export function loadedUnitsIn(subject: Subject): LoadedUnit[] {
  const units = subject.model.systemd?.units ?? []
  const files = [
    ...unitFilesOf(UNIT_DIRECTORY, units).map(({ path, contents, holder }) => ({
      path,
      text: contents,
      place: originOf(holder, 'name'),
    })),
    ...filesOf(subject)
      .filter(({ path }) => UNIT_FILE.test(path))
      .map((file) => ({ path: file.path, text: bytesOf(file)?.toString(), place: originOf(file, 'path') })),
  ].sort((a, b) => (a.path < b.path ? -1 : 1))
  const byName = new Map(units.map((unit) => [unit.name, unit]))
  return [...groupBy(files, ({ path }) => UNIT_FILE.exec(path)?.[1] ?? '')].flatMap(([name, own]) => {
    const last = own.at(-1)
    if (!last || byName.get(name)?.mask || own.some(({ text }) => text === undefined)) return []
    const isWhole = own.some(({ path, text }) => posix.basename(path) === name && text)
    const settings = settingsIn(own.map(({ text = '' }) => text))
    return [{ name, isWhole, isEnabled: byName.get(name)?.enabled === true, settings, place: last.place }]
  })
}

export const lastValueOf = ({ settings }: LoadedUnit, key: string): string | undefined => settings.get(key)?.at(-1)

const unitsNamed = ({ settings }: LoadedUnit, ...keys: string[]): string[] =>
  keys.flatMap((key) => settings.get(key) ?? []).flatMap((value) => value.match(/\S+/g) ?? [])

export const hasDefaultDependencies = (unit: LoadedUnit): boolean =>
  unit.isWhole && !NO.test(lastValueOf(unit, 'Unit.DefaultDependencies') ?? '')

function defaultOrderOf(unit: LoadedUnit): { after?: string[]; before?: string[] } {
  const type = posix.extname(unit.name).slice(1)
  if (type === 'service') return { after: ['basic.target'] }
  if (['socket', 'path', 'timer'].includes(type)) return { after: ['sysinit.target'], before: [`${type}s.target`] }
  if (type === 'automount') return { after: ['local-fs-pre.target'], before: ['local-fs.target'] }
  if (type === 'swap') return { before: ['swap.target'] }
  if (type !== 'mount') return {}
  const traits = unitsNamed(unit, 'Mount.Type', 'Mount.Options').join()
  const [after, target] = NETWORK_MOUNT.test(traits)
    ? ['network-online.target', 'remote-fs.target']
    : ['local-fs-pre.target', 'local-fs.target']
  return { after: [after], before: traits.includes('nofail') ? [] : [target] }
}

/** The units that a boot starts: those of the OS, those that are enabled, and all that these pull in. */
function startedAtBoot(units: LoadedUnit[]): LoadedUnit[] {
  const byName = new Map(units.map((unit) => [unit.name, unit]))
  const isInstalled = (unit: LoadedUnit): boolean =>
    unit.isEnabled && unitsNamed(unit, 'Install.WantedBy', 'Install.RequiredBy').length > 0
  const started = new Set(units.filter((unit) => BOOT_ORDER.has(unit.name) || isInstalled(unit)))
  for (const unit of started) {
    for (const name of unitsNamed(unit, 'Unit.Wants', 'Unit.Requires', 'Unit.BindsTo'))
      started.add(byName.get(name) ?? unit)
  }
  return [...started]
}

/** For each unit of a boot, those that it starts after. */
function orderOf(started: LoadedUnit[]): Map<string, string[]> {
  const order = new Map([...BOOT_ORDER].map(([name, after]) => [name, [...after]]))
  // A unit that the config replaces has only the order that the config gives it.
  for (const { name, isWhole } of started) if (isWhole || !order.has(name)) order.set(name, [])
  for (const unit of started) {
    const { after = [], before = [] } = hasDefaultDependencies(unit) ? defaultOrderOf(unit) : {}
    const ownAfter = unitsNamed(unit, 'Unit.After')
    const wantedBy =
      hasDefaultDependencies(unit) && unit.isEnabled ? unitsNamed(unit, 'Install.WantedBy', 'Install.RequiredBy') : []
    const waiting = wantedBy.filter((target) => TARGETS_THAT_WAIT.includes(target) && !ownAfter.includes(target))
    order.get(unit.name)?.push(...after, ...ownAfter.filter((name) => name !== unit.name))
    for (const later of [...before, ...waiting, ...unitsNamed(unit, 'Unit.Before')])
      if (later !== unit.name) order.get(later)?.push(unit.name)
  }
  return order
}

/** The shortest chain of "starts after" that leads from a unit back to it. */
function cycleThrough(name: string, order: Map<string, string[]>): string[] | undefined {
  const chains = new Map([[name, [name]]])
  for (const [last, chain] of chains) {
    for (const earlier of order.get(last) ?? []) {
      if (earlier === name) return [...chain, name]
      if (!chains.has(earlier)) chains.set(earlier, [...chain, earlier])
    }
  }
  return undefined
}

/** Each cycle once, with the first of the config's own units that is in it. */
export function orderingCyclesIn(units: LoadedUnit[]): { unit: LoadedUnit; cycle: string[] }[] {
  const started = startedAtBoot(units).sort((a, b) => Number(b.isWhole) - Number(a.isWhole))
  const order = orderOf(started)
  const reported = new Set<string>()
  return started.flatMap((unit) => {
    const cycle = reported.has(unit.name) ? undefined : cycleThrough(unit.name, order)
    for (const name of cycle ?? []) reported.add(name)
    return cycle ? [{ unit, cycle }] : []
  })
}
