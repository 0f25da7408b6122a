// A served config as a machine: Ignition's part, and what the files that the server adds tell the first-boot daemon.
import type { Config3 } from '../../schemas/ignition3.js'
import { KEYS, type MachineConfig, machineConfig } from '../../schemas/kubernetes.js'
import { SPECS } from '../../schemas/spec.js'
import { failedWith, isError, ok, type Result } from '../core/finding.js'
import { canonical, digestOf, isObject, type JsonObject, parseObject } from '../core/json.js'
import { type Config, isConfig2 } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import { translate } from '../ignition/index.js'
import { ANNOTATIONS_PATH, CONTENT_PATH, ENCAPSULATED_PATH } from '../render/added-files.js'
import { dottedFields } from './fields.js'
import { contentsOf, diskItems, type Item, machineItems } from './items.js'

export interface Machine {
  items: Item[]
  /** The rendered MachineConfig that the config embeds. A bare Ignition config has none. */
  rendered?: MachineConfig
}

export type SideKind = 'manifests' | 'ignition-file' | 'our-server' | 'go-server'

/** What one side has for a pool. */
export interface PoolSide {
  kind: SideKind
  /** Undefined if this side has no such pool. */
  machine: Machine | undefined
}

const CONFIG_NAME_KEYS: string[] = [KEYS.currentConfig, KEYS.desiredConfig, KEYS.firstPivotConfig]
const NEWEST_SPEC = SPECS.at(-1) ?? SPECS[0]

/** The item for what the daemon takes as its current config. It differs after any change at all. */
export const CURRENT_CONFIG = { kind: 'record', name: 'of the rendered config' }

/** Both sides are read in the newest spec, so that each default has one meaning. */
function inNewestSpec(config: Config, { fsMap }: TranslationOptions): Result<Config3> {
  // Files of a spec 2 filesystem with no known mount path are listed below its name.
  const names = isConfig2(config) ? (config.storage?.filesystems ?? []).flatMap(({ name }) => name ?? []) : []
  const mountPaths = names
    .filter((name) => name !== 'root')
    .map((name) => [name, name.startsWith('/') ? name : `/(${name})`])
  const options = { fsMap: Object.fromEntries([...mountPaths, ...fsMap]), assumeBlankDisks: true }
  const translated = translate(config, NEWEST_SPEC, options)
  if (translated.ok && !isConfig2(translated.config)) return ok(translated.config)
  return failedWith(translated.findings.filter(isError))
}

function currentConfigItem(
  annotations: JsonObject,
  rendered: MachineConfig | undefined,
  encapsulated: JsonObject | undefined,
): Item {
  const names = Object.fromEntries(CONFIG_NAME_KEYS.map((key) => [key, annotations[key]]))
  const configDigest = rendered && digestOf(rendered.spec?.config ?? {})
  return {
    ...CURRENT_CONFIG,
    fields: dottedFields({ ...names, configDigest, isEncapsulated: encapsulated !== undefined }),
  }
}

function annotationsItem(annotations: JsonObject): Item {
  const others = Object.entries(annotations).filter(([key]) => !CONFIG_NAME_KEYS.includes(key))
  return { kind: 'annotations', name: 'of the node', fields: dottedFields(Object.fromEntries(others)) }
}

/** A MachineConfig's spec without the defaults that the operator writes out. */
export function withoutDefaults(spec: JsonObject): JsonObject {
  const kernelType = spec.kernelType === 'default' ? undefined : spec.kernelType
  return { ...spec, fips: spec.fips || undefined, kernelType }
}

/** Kernel arguments, extensions, the OS image and the like. */
function settingsItem(embedded: JsonObject): Item {
  const spec = withoutDefaults(isObject(embedded.spec) ? embedded.spec : {})
  return {
    kind: 'settings',
    name: 'of the MachineConfig',
    fields: dottedFields({ ...spec, config: undefined }),
  }
}

/** The embedded MachineConfigs repeat every secret, so they are never items themselves. */
function withServerFilesOpened(items: Item[]): Machine {
  const fileAt = (path: string): Item | undefined => items.find(({ kind, name }) => kind === 'file' && name === path)
  const content = fileAt(CONTENT_PATH)
  const encapsulated = fileAt(ENCAPSULATED_PATH)
  const annotationsFile = fileAt(ANNOTATIONS_PATH)
  const annotations = parseObject(contentsOf(annotationsFile))
  const embedded = parseObject(contentsOf(encapsulated)) ?? parseObject(contentsOf(content))
  const rendered = machineConfig.safeParse(canonical(parseObject(contentsOf(content)))).data
  const opened = [content, encapsulated, annotations && annotationsFile]
  return {
    items: [
      ...items.filter((item) => !opened.includes(item)),
      currentConfigItem(annotations ?? {}, rendered, parseObject(contentsOf(encapsulated))),
      ...(annotations ? [annotationsItem(annotations)] : []),
      ...(embedded ? [settingsItem(embedded)] : []),
    ],
    rendered,
  }
}

export function machineOf(config: Config, options: TranslationOptions): Result<Machine> {
  // Disks are compared as they are written, since spec 3 cannot express sizes in sectors.
  const disks = diskItems(config.storage?.disks ?? [])
  const withoutDisks = { ...config, storage: { ...config.storage, disks: undefined } } as Config
  const newest = inNewestSpec(withoutDisks, options)
  if (!newest.ok) return newest
  return ok(withServerFilesOpened([...disks, ...machineItems(newest.value)]))
}
