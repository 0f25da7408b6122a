import type { Spec } from '../../schemas/spec.js'
import { isSpec2 } from '../core/specs.js'
import { isBlank, type Config } from '../ignition/config.js'
import type { TranslationOptions } from '../ignition/context.js'
import type { Model } from '../ignition/model.js'
import { specGroupsFor } from '../ignition/spec-groups.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { translateModel } from '../machineconfig/translate.js'

// Most hosts have only files, units and disks that have nothing to do with their pool's. Those are translated before
// the machines are powered on, and a request only puts them beside the pool's bytes.

export type HostSections = Pick<Config, 'storage' | 'systemd'>

interface Translations {
  groupOf: (spec: Spec) => string
  /** The specs of a group write these sections alike. Undefined for a group that cannot express them. */
  byGroup: Map<string, HostSections | undefined>
}

/** What old and current boot images ask for. For a host without disks, they stand for every spec. */
export const USUAL_SPECS: Spec[] = ['2.2.0', DAEMON_SPEC]

const translationsOfHosts = new WeakMap<Model, Translations>()

function standsAlone({ storage, systemd: _units, ...others }: Model, spec: Spec): boolean {
  // In spec 2 a mount also matters to the pool's users.
  return isBlank(others) && !(isSpec2(spec) && storage?.filesystems?.length)
}

function translate(host: Model, spec: Spec, options: TranslationOptions): HostSections | undefined {
  const config = translateModel(host, spec, options).value?.config
  return config && { storage: config.storage, systemd: config.systemd }
}

/** A host's config in a spec, unless it must be translated together with its pool's or is refused. */
export function hostAlone(host: Model, spec: Spec, options: TranslationOptions): HostSections | undefined {
  if (!standsAlone(host, spec)) return undefined
  const translations = translationsOfHosts.get(host) ?? { groupOf: specGroupsFor(host), byGroup: new Map() }
  translationsOfHosts.set(host, translations)
  const { groupOf, byGroup }: Translations = translations
  const group = groupOf(spec)
  if (!byGroup.has(group)) byGroup.set(group, translate(host, spec, options))
  return byGroup.get(group)
}
