// A Butane config is not applied. The MachineConfig that was made from it is, so the two must agree.
import { isDeepStrictEqual } from 'node:util'
import { KEYS } from '../../schemas/kubernetes.js'
import { type Finding, finding, type Place } from '../core/finding.js'
import { type JsonObject, valueAt } from '../core/json.js'
import { some } from '../core/wording.js'
import { isDataUrl } from '../ignition/inline.js'
import { fieldsOf, identityOf, itemsOf, type Located } from '../kubernetes/objects.js'
import { decodedBytes } from '../machineconfig/translate.js'

export const isButaneConfig = ({ object }: Located): boolean => 'variant' in object && !('kind' in object)

export const butaneFinding = (place: Place): Finding =>
  finding(
    'warning',
    'ignored-object',
    'this is a Butane config, which is not read',
    place,
    'Run it through butane to get a MachineConfig.',
  )

/** Stands for what Butane takes from another file. */
const NOT_COMPARED = Symbol('not compared')

function textOf(contents: unknown): unknown {
  const { inline, local, source, compression } = fieldsOf(contents)
  if (local !== undefined) return NOT_COMPARED
  if (typeof source !== 'string' || !isDataUrl(source)) return inline ?? source
  return decodedBytes([{ source, compression: compression === 'gzip' ? compression : undefined }]).value?.toString()
}

const unitTextOf = ({ contents, contents_local: local }: JsonObject): unknown =>
  local === undefined ? contents : NOT_COMPARED

const roleOf = (object: JsonObject): unknown => valueAt(object, ['metadata', 'labels', KEYS.role])

/** What the two formats spell alike, by the name that a message gives it. */
function settingsIn(config: unknown, machine: JsonObject): Map<unknown, unknown[]> {
  const settings = new Map<unknown, unknown[]>([
    ['the list of kernel arguments', [machine.kernel_arguments ?? machine.kernelArguments ?? []]],
    ['the list of extensions', [machine.extensions ?? []]],
    ['the kernel type', [(machine.kernel_type ?? machine.kernelType) || undefined]],
  ])
  for (const { path, mode, user, group, contents } of itemsOf(valueAt(config, ['storage', 'files'])))
    settings.set(path, [mode, fieldsOf(user).name, fieldsOf(group).name, textOf(contents)])
  for (const unit of itemsOf(valueAt(config, ['systemd', 'units']))) {
    const dropins = itemsOf(unit.dropins)
    settings.set(unit.name, [unit.enabled, unit.mask, unitTextOf(unit), dropins.length, ...dropins.map(unitTextOf)])
  }
  for (const user of itemsOf(valueAt(config, ['passwd', 'users']))) {
    const keys = user.ssh_authorized_keys_local ? NOT_COMPARED : (user.ssh_authorized_keys ?? user.sshAuthorizedKeys)
    settings.set(`user ${JSON.stringify(user.name)}`, [keys, user.password_hash ?? user.passwordHash])
  }
  return settings
}

function differences(source: JsonObject, output: JsonObject): string[] {
  const wanted = settingsIn(source, fieldsOf(source.openshift)).set('the role', [roleOf(source)])
  const applied = settingsIn(valueAt(output, ['spec', 'config']), fieldsOf(output.spec)).set('the role', [
    roleOf(output),
  ])
  const agrees = (key: unknown): boolean =>
    wanted
      .get(key)
      ?.every(
        (value, index) =>
          value === NOT_COMPARED || isDeepStrictEqual(value ?? undefined, applied.get(key)?.[index] ?? undefined),
      ) === true && applied.has(key)
  // Butane makes more entries from these sections.
  const makesMore =
    ['grub', 'boot_device'].some((key) => key in source) ||
    ['trees', 'filesystems'].some((key) => key in fieldsOf(source.storage))
  const keys = new Set([...wanted.keys(), ...(makesMore ? [] : applied.keys())])
  return [...keys].filter((key) => !agrees(key)).filter((key) => typeof key === 'string')
}

/** For each Butane config whose MachineConfig is missing from these objects, or differs from it. */
export function butaneFindings(objects: Located[]): Finding[] {
  const machineConfigs = objects.filter(({ object }) => object.kind === 'MachineConfig')
  return objects.filter(isButaneConfig).flatMap(({ object: source, place }) => {
    const { name } = identityOf(source)
    const outputs = machineConfigs.filter(({ object }) => name !== undefined && identityOf(object).name === name)
    const [output] = outputs
    if (!output) return [butaneFinding(place)]
    if (outputs.some(({ object }) => differences(source, object).length === 0)) return []
    const message = `${some(differences(source, output.object))} differs from ${output.place.file}, which is what nodes get`
    return [finding('warning', 'stale-output', message, place)]
  })
}
