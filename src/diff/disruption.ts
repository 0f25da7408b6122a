// What the daemon does on a running node to go from one rendered config to another.
import { isDeepStrictEqual } from 'node:util'
import { parse as parseToml } from 'smol-toml'
import type { MachineConfigSpec } from '../../schemas/kubernetes.js'
import { canonical, type JsonObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import type { Release } from '../core/versions.js'
import { some } from '../core/wording.js'
import type { Config } from '../ignition/config.js'
import { ancestors } from '../ignition/paths.js'
import { REGISTRIES_CONF } from '../kubernetes/kinds.js'
import { itemsOf } from '../kubernetes/objects.js'
import { traitsOf } from '../machineconfig/releases.js'
import { daemonConfigOf } from '../machineconfig/running-pool.js'
import { decodedBytes } from '../machineconfig/translate.js'
import type { FileChange } from '../operator/files.js'
import { withoutEmptyFields } from './fields.js'
import { withoutDefaults } from './machine.js'

/** The cluster's node disruption policy. */
export interface DisruptionPolicy {
  /** By path, unit name or `sshkey`, such as `Restart chronyd.service`. */
  actions: Map<string, string[]>
  /** It is the operator's status, which includes the defaults. */
  isComplete: boolean
}

export interface NodeUpdate {
  action: 'none' | 'services' | 'reboot' | 'refused'
  drain: boolean
  /** The changes that lead to this action. */
  causes: string[]
  /** For `services`: what is reloaded or restarted. */
  steps?: string[]
}

export interface Circumstances {
  release?: Release
  policy?: DisruptionPolicy
  /** What else changes, because the operator renders it from other objects. */
  rendered: FileChange[]
}

type Actions = [cause: string, actions: string[]]

const REBOOT = ['Reboot']
const SETTINGS_THAT_REBOOT = ['osImageURL', 'kernelArguments', 'kernelType', 'extensions']
const FIXED_IN_A_REGISTRY = ['prefix', 'location', 'blocked', 'insecure']

const differs = (a: unknown, b: unknown): boolean => !isDeepStrictEqual(canonical(a), canonical(b))

/** The daemon compares entries as they are written, so another encoding of the same bytes is a change. */
function changedKeys<Entry>(keyOf: (entry: Entry) => string, before: Entry[] = [], after: Entry[] = []): string[] {
  const [old, next] = [groupBy(before, keyOf), groupBy(after, keyOf)]
  return [...new Set([...old.keys(), ...next.keys()])].filter((key) => differs(old.get(key), next.get(key)))
}

/** A cause that no compared config shows. */
const causeOfFile = ({ target = '', subjects }: FileChange): string =>
  `${target.startsWith('/') ? 'file ' : ''}${target} (from ${some(subjects)})`

function actionsOfConfigs(before: Config, after: Config, { release, policy, rendered }: Circumstances): Actions[] {
  const { defaultActions, hasDisruptionPolicies } = traitsOf(release)
  const own = hasDisruptionPolicies ? policy : undefined
  const actions = new Map([...(own?.isComplete ? [] : Object.entries(defaultActions)), ...(own?.actions ?? [])])
  const firstOf = (...keys: string[]): string[] => keys.map((key) => actions.get(key)).find(Boolean) ?? REBOOT
  const directoriesOf = (path: string): string[] =>
    hasDisruptionPolicies ? [...ancestors(path), '/'] : ancestors(path).slice(0, 1)

  const files = changedKeys<{ path: string }>(({ path }) => path, before.storage?.files, after.storage?.files)
  const units = changedKeys<{ name: string }>(({ name }) => name, before.systemd?.units, after.systemd?.units)
  // Without policies the daemon compares the two lists of units, so renaming a MachineConfig can reboot a pool.
  const isReordered = !hasDisruptionPolicies && units.length === 0 && differs(before.systemd, after.systemd)
  const users = differs(before.passwd, after.passwd) ? ['core'] : []
  return [
    ...files.map((path): Actions => [`file ${path}`, firstOf(path, ...directoriesOf(path))]),
    ...rendered.map((change): Actions => {
      const { target = '' } = change
      return [causeOfFile(change), target.startsWith('/') ? firstOf(target, ...directoriesOf(target)) : REBOOT]
    }),
    ...units.map((name): Actions => [`unit ${name}`, firstOf(name)]),
    ...(isReordered ? [['the order of units', REBOOT] satisfies Actions] : []),
    ...users.map((name): Actions => [`user ${name}`, firstOf('sshkey')]),
  ]
}

const isDigestOnly = (mirror: JsonObject): boolean => mirror['pull-from-mirror'] === 'digest-only'

/** Whether each tag of a registry still leads to the same place. `old` is undefined for a new registry. */
function keepsTags(old: JsonObject | undefined, next: JsonObject): boolean {
  const mirrors = itemsOf(next.mirror)
  const isByDigest = next['mirror-by-digest-only'] === true
  if (!old) return mirrors.length > 0 ? mirrors.every(isDigestOnly) : isByDigest

  const oldMirrors = new Map(itemsOf(old.mirror).map((mirror) => [mirror.location, mirror]))
  const isSame = (a: JsonObject, b: JsonObject, key: string): boolean => (a[key] || '') === (b[key] || '')
  const servesNoNewTags = (mirror: JsonObject): boolean => {
    const oldMirror = oldMirrors.get(mirror.location)
    return isDigestOnly(mirror) || (oldMirror ? isSame(oldMirror, mirror, 'pull-from-mirror') : isByDigest)
  }
  const keepsMirrors = [...oldMirrors.keys()].every((kept) => mirrors.some(({ location }) => location === kept))
  return FIXED_IN_A_REGISTRY.every((key) => isSame(old, next, key)) && keepsMirrors && mirrors.every(servesNoNewTags)
}

/** Pods may stay while CRI-O reloads registries.conf, if the change only adds places to find the same images. */
function isSafeWithoutDrain(before: JsonObject, after: JsonObject): boolean {
  const searched = (conf: JsonObject): unknown[] => [conf['unqualified-search-registries'] ?? []].flat()
  const byScope = ({ registry }: JsonObject): Map<unknown, JsonObject> =>
    new Map(itemsOf(registry).map((entry) => [entry.prefix || entry.location, entry]))
  const [old, next] = [byScope(before), byScope(after)]
  return (
    searched(before).every((name, index) => name === searched(after)[index]) &&
    [...old.keys()].every((scope) => next.has(scope)) &&
    [...next].every(([scope, registry]) => keepsTags(old.get(scope), registry))
  )
}

/** A config without the file leaves the operator's own in force, which is not known here. */
function registriesOf({ storage }: Config): JsonObject | 'unknown' | 'invalid' {
  const contents = storage?.files?.find(({ path }) => path === REGISTRIES_CONF)?.contents
  const bytes = contents && decodedBytes([contents]).value
  try {
    return bytes ? parseToml(bytes.toString()) : 'unknown'
  } catch {
    return 'invalid'
  }
}

export const refusedFor = (causes: string[]): NodeUpdate => ({ action: 'refused', drain: false, causes })
export const rebootFor = (causes: string[]): NodeUpdate => ({ action: 'reboot', drain: true, causes })

function changedSettings(before: MachineConfigSpec, after: MachineConfigSpec): string[] {
  const settingOf = (spec: MachineConfigSpec, key: string): unknown => withoutEmptyFields(withoutDefaults(spec)[key])
  return SETTINGS_THAT_REBOOT.filter((key) => differs(settingOf(before, key), settingOf(after, key)))
}

/** All that the daemon takes as changed, such as `file /etc/motd`. */
export function changedParts(before: MachineConfigSpec, after: MachineConfigSpec): string[] {
  const ofConfigs = actionsOfConfigs(daemonConfigOf(before), daemonConfigOf(after), { rendered: [] })
  return [...changedSettings(before, after), ...ofConfigs.map(([cause]) => cause)]
}

/** For a change that the operator accepts. */
export function nodeUpdateOf(
  before: MachineConfigSpec,
  after: MachineConfigSpec,
  circumstances: Circumstances,
): NodeUpdate {
  const { release, rendered } = circumstances
  const settings = changedSettings(before, after)
  const [oldConfig, newConfig] = [daemonConfigOf(before), daemonConfigOf(after)]
  const changes = actionsOfConfigs(oldConfig, newConfig, circumstances)
  const causesOf = (test: (action: string) => boolean): string[] =>
    changes.filter(([, actions]) => actions.some(test)).map(([cause]) => cause)

  const rebooting = [...settings, ...causesOf((action) => action === 'Reboot')]
  if (rebooting.length > 0 || !traitsOf(release).avoidsReboots) return rebootFor(rebooting)
  const causes = causesOf((action) => action !== 'None')
  if (causes.length === 0) return { action: 'none', drain: false, causes: changes.map(([cause]) => cause) }

  const all = changes.flatMap(([, actions]) => actions)
  const named = all.map((action) => (action === 'Special' ? 'Reload crio.service' : action))
  const steps = [...new Set(named)].filter((action) => action !== 'None' && action !== 'Drain')
  const update: NodeUpdate = { action: 'services', drain: all.includes('Drain'), causes, steps }
  if (update.drain || !all.includes('Special')) return update

  const isWritten = changes.some(([cause]) => cause === `file ${REGISTRIES_CONF}`)
  const generated = isWritten ? undefined : rendered.find(({ registries }) => registries)?.registries
  const [old, next] = generated ?? [registriesOf(oldConfig), registriesOf(newConfig)]
  if (old === 'invalid' || next === 'invalid') return refusedFor([`the daemon cannot read ${REGISTRIES_CONF} as TOML`])
  return { ...update, drain: old === 'unknown' || next === 'unknown' || !isSafeWithoutDrain(old, next) }
}
