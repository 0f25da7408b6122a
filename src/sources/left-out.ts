// A pool that names a rendered config is served that alone, whatever MachineConfigs have come or changed since.
import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import { type Finding, finding, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { inSlices } from '../core/tasks.js'
import { some } from '../core/wording.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selectedBy } from '../machineconfig/merge.js'
import { isAuthored } from '../machineconfig/objects.js'
import { configAsTheOperatorReads } from '../machineconfig/operator-view.js'
import { isStandIn } from '../machineconfig/redactions.js'
import { type Inputs, renderedConfigOf } from './recipe.js'

type Settings = Map<string, unknown>

/** The operator sets these itself as it merges, or a sanitizer removes them with the contents. */
const NOT_COPIED = ['version', 'overwrite', 'compression', 'verification']

/** What tells an entry of a list from the others. */
const entryKeyOf = ({ device, path, name, number, label, source }: JsonObject): unknown =>
  device ?? path ?? name ?? (number || label) ?? source

function addSettings(settings: Settings, value: unknown, at: string): void {
  if (Array.isArray(value)) {
    for (const item of value) {
      if (isObject(item)) addSettings(settings, item, `${at}[${JSON.stringify(entryKeyOf(item))}]`)
      else settings.set(`${at}[${JSON.stringify(item)}]`, true)
    }
  } else if (isObject(value)) {
    for (const [key, field] of Object.entries(value)) {
      if (!NOT_COPIED.includes(key)) addSettings(settings, field, `${at}.${key}`)
    }
  } else if (value !== undefined && value !== '') settings.set(at, value)
}

const knownSettings = new WeakMap<Manifest<MachineConfig>, Settings>()

/** Every value that a MachineConfig sets, as the operator reads it, by its place in a rendered config. */
function settingsOf(manifest: Manifest<MachineConfig>): Settings {
  const known = knownSettings.get(manifest)
  if (known) return known
  const { config, kernelArguments, extensions, fips, kernelType, osImageURL } = manifest.value?.spec ?? {}
  const spec = {
    config: configAsTheOperatorReads(config),
    kernelArguments,
    extensions,
    fips: fips || undefined,
    kernelType: kernelType === 'default' ? undefined : kernelType,
    osImageURL,
  }
  const settings: Settings = new Map()
  addSettings(settings, spec, 'spec')
  knownSettings.set(manifest, settings)
  return settings
}

/** The names of the MachineConfigs that the operator made a rendered config from, if the pool lists them. */
function sourcesOf({ spec, status }: Pool, rendered?: string): string[] | undefined {
  const configurations = [spec?.configuration, status?.configuration]
  const listed = configurations.find((entry) => entry?.source?.length && (!rendered || entry.name === rendered))
  return listed?.source?.flatMap(({ name }) => name ?? [])
}

/** Redacted contents cannot be compared. */
const differs = (a: unknown, b: unknown): boolean => a !== b && !isStandIn(a) && !isStandIn(b)

/** Warns of each MachineConfig that a pool selects, but that the pool's rendered config lacks. */
function lackingFromRendered(pool: Pool, { machineConfigs, layout, release }: Inputs): Finding[] {
  const renderedName = renderedConfigOf(pool, layout)
  const rendered = machineConfigs.find(({ name }) => name === renderedName)
  if (!rendered?.value) return []
  const parts = selectedBy(pool, machineConfigs, release).filter((part) => part !== rendered)
  const sources = sourcesOf(pool, rendered.name)
  const target = pool.spec?.configuration
  const isRollingOut = Boolean(target?.name) && target?.name !== rendered.name
  const isOnItsWay = (part: string): boolean =>
    isRollingOut && (target?.source?.some(({ name }) => name === part) ?? true)
  const overridden = new Set<string>()
  const leftOut = parts.toReversed().filter((part) => {
    const settings = [...settingsOf(part)].filter(([key]) => !overridden.has(key))
    for (const [key] of settings) overridden.add(key)
    // A cluster's generated MachineConfigs are not fetched, and a dump must give the same findings as the cluster.
    if (!isAuthored(part.metadata) || isOnItsWay(part.name)) return false
    const isListed = sources?.includes(part.name) ?? true
    return !isListed || settings.some(([key, setting]) => differs(settingsOf(rendered).get(key), setting))
  })
  const { name } = pool.metadata
  const message = `is left out of pool ${name}, whose rendered config ${rendered.name} lacks it or differs from it`
  return leftOut.toReversed().map(({ place }) => ({ ...finding('warning', 'left-out', message, place), pool: name }))
}

/** Warns of a pool that is merged afresh without all that its rendered config was made from. */
function lackingFromInputs(pool: Pool, place: Place, { machineConfigs }: Inputs): Finding[] {
  const absent = (sourcesOf(pool) ?? []).filter((source) => !machineConfigs.some(({ name }) => name === source))
  if (absent.length === 0) return []
  const message = `is merged without ${some(absent)}, which its rendered config was made from`
  return [finding('warning', 'left-out', message, place, 'Add them to the inputs, unless you mean to remove them.')]
}

export async function leftOutFindings(inputs: Inputs): Promise<Finding[]> {
  const findings: Finding[][] = []
  await inSlices(inputs.pools, ({ value: pool, place }) => {
    if (pool)
      findings.push(inputs.rerender ? lackingFromInputs(pool, place, inputs) : lackingFromRendered(pool, inputs))
  })
  return findings.flat()
}
