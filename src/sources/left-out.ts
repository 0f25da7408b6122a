import { posix } from 'node:path'
import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import { finding, type Finding } from '../core/finding.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf, itemsOf } from '../kubernetes/objects.js'
import { isAuthored } from '../machineconfig/objects.js'
import { isStandIn } from '../machineconfig/redactions.js'
import { selectedBy } from './recipe.js'
import type { Snapshot } from './snapshot.js'

// A pool that names a rendered config is served that alone, whatever MachineConfigs have come or changed since.

/** Of these only the presence of an entry is compared, since their fields change between specs. */
const OTHER_STORAGE = ['disks', 'raid', 'luks', 'filesystems', 'directories', 'links']

/** What a MachineConfig sets, as far as the operator copies it unchanged into a rendered config. */
function settingsOf({ value }: Manifest<MachineConfig>): Map<string, unknown> {
  const { config, kernelArguments = [], extensions = [], fips, kernelType, osImageURL } = value?.spec ?? {}
  const { storage, systemd, passwd } = fieldsOf(config)
  const settings = new Map<string, unknown>()
  const set = (key: unknown[], setting: unknown): void => {
    if (setting !== undefined && setting !== '') settings.set(JSON.stringify(key), setting)
  }
  for (const { path: written, contents, mode, user, group } of itemsOf(fieldsOf(storage).files)) {
    const path = posix.normalize(String(written))
    set(['file', path], fieldsOf(contents).source)
    set(['mode', path], mode)
    set(['user', path], fieldsOf(user).name ?? fieldsOf(user).id)
    set(['group', path], fieldsOf(group).name ?? fieldsOf(group).id)
  }
  for (const { name, contents, enable, enabled, mask, dropins } of itemsOf(fieldsOf(systemd).units)) {
    set(['unit', name], contents)
    set(['enabled', name], enabled ?? (enable || undefined))
    set(['mask', name], mask || undefined)
    for (const dropin of itemsOf(dropins)) set(['drop-in', name, dropin.name], dropin.contents)
  }
  for (const { name, passwordHash, sshAuthorizedKeys } of itemsOf(fieldsOf(passwd).users)) {
    set(['password', name], passwordHash)
    for (const key of [sshAuthorizedKeys ?? []].flat()) set(['SSH key', name, key], true)
  }
  for (const argument of kernelArguments) set(['kernel argument', argument], true)
  for (const extension of extensions) set(['extension', extension], true)
  set(['fips'], fips || undefined)
  set(['kernel type'], kernelType === 'default' ? undefined : kernelType)
  set(['image'], osImageURL)
  for (const list of OTHER_STORAGE) {
    for (const entry of itemsOf(fieldsOf(storage)[list])) {
      set([list, entry.device ?? fieldsOf(entry.mount).device ?? entry.path ?? entry.name], true)
    }
  }
  return settings
}

/** The names of the MachineConfigs that the operator made a rendered config from, if the pool lists them. */
export function sourcesOf({ spec, status }: Pool, rendered?: string): string[] | undefined {
  const configurations = [spec?.configuration, status?.configuration]
  const listed = configurations.find((entry) => entry?.source?.length && (!rendered || entry.name === rendered))
  return listed?.source?.flatMap(({ name }) => name ?? [])
}

/** Redacted contents cannot be compared. */
const differs = (a: unknown, b: unknown): boolean => a !== b && !isStandIn(a) && !isStandIn(b)

function leftOutOf(
  pool: Pool,
  rendered: Manifest<MachineConfig>,
  all: Manifest<MachineConfig>[],
): Manifest<MachineConfig>[] {
  const parts = selectedBy(pool, all).filter(({ name }) => name !== rendered.name)
  if (parts.length === 0) return []
  const sources = sourcesOf(pool, rendered.name)
  const inRendered = settingsOf(rendered)
  const overridden = new Set<string>()
  const leftOut = parts.toReversed().filter((part) => {
    const settings = [...settingsOf(part)].filter(([key]) => !overridden.has(key))
    for (const [key] of settings) overridden.add(key)
    const isListed = sources?.includes(part.name) ?? true
    return !isListed || settings.some(([key, setting]) => differs(inRendered.get(key), setting))
  })
  // A cluster's generated MachineConfigs are not fetched, and a dump must give the same findings as the cluster.
  return leftOut.filter(({ metadata }) => isAuthored(metadata)).toReversed()
}

/** A warning for each MachineConfig that a pool selects, but that the pool's rendered config lacks. */
export function leftOutFindings({ pools, machineConfigs, recipeFor }: Snapshot): Finding[] {
  return pools.flatMap(({ name, value: pool }) => {
    // Merged pools are skipped before their recipes are worked out, which is slow for hundreds of them.
    if (!pool?.spec?.configuration?.name && !pool?.status?.configuration?.name) return []
    const recipe = recipeFor(name).value
    const rendered = recipe?.rendered ? recipe.parts[0] : undefined
    if (!rendered) return []
    const message = `is left out of pool ${name}, whose rendered config ${rendered.name} lacks it or differs from it`
    return leftOutOf(pool, rendered, machineConfigs).map(({ place }) => ({
      ...finding('warning', 'left-out', message, place),
      pool: name,
    }))
  })
}
