import { basename } from 'node:path'
import { CONTROLLER_CONFIG_NAME, GROUP } from '../../schemas/kubernetes.js'
import { policy } from '../../schemas/policy.js'
import { below, type Finding, finding, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { otherFormatOf } from '../ignition/mistakes.js'
import { isForAnOperator, kindOf, MANIFEST_KINDS } from '../kubernetes/kinds.js'
import { identityOf, itemsOf, type Located } from '../kubernetes/objects.js'
import { isButaneConfig } from './butane.js'
import { wrapsMachineConfigs } from './wrapped.js'

// Other kinds are ignored, with a finding if that might leave out a piece of a node.

const KUSTOMIZATION_FILE = /^kustomization\.ya?ml$/
const KUSTOMIZATION = 'this is a kustomization, and its resources, patches and labels are not applied'
export const GENERATOR = "this is a generator's input, so what it makes is not checked"
const IGNITION_SECTIONS = ['passwd', 'storage', 'systemd', 'networkd']

const ignored = (place: Place, message: string, remedy: string): Finding =>
  finding('warning', 'ignored-object', message, place, remedy)

function hasMistakenKind({ apiVersion, spec }: JsonObject, kind: string): boolean {
  if (MANIFEST_KINDS.some((known) => known.toLowerCase() === kind.toLowerCase())) return true
  const isOfOurGroup = typeof apiVersion === 'string' && apiVersion.startsWith(`${GROUP}/`)
  const hasIgnitionConfig = isObject(spec) && isObject(spec.config) && 'ignition' in spec.config
  return kind ? isOfOurGroup && hasIgnitionConfig : isOfOurGroup || hasIgnitionConfig
}

function checkWithoutKind({ object, place }: Located): Finding[] {
  // Its output may be in another file.
  if ('variant' in object) return []
  const isLikeIgnition = 'ignitionVersion' in object || IGNITION_SECTIONS.some((section) => holdsLists(object[section]))
  if (!isLikeIgnition && !('ignition' in object)) return []
  const format = 'ignition' in object ? undefined : otherFormatOf(object)
  if (format) return [ignored(place, `this is no MachineConfig, but ${format.name}`, format.remedy)]
  const message = 'this is a bare Ignition config, which belongs to no pool'
  return [ignored(place, message, 'Put it under spec.config of a MachineConfig.')]
}

/** Helm values have a `storage` section too, but not one of lists alone. */
function holdsLists(section: unknown): boolean {
  const fields = isObject(section) ? Object.values(section) : []
  return fields.length > 0 && fields.every(Array.isArray)
}

function isKustomization({ object, place }: Located): boolean {
  if (object.kind === undefined) return KUSTOMIZATION_FILE.test(basename(place.file ?? ''))
  return ['Kustomization', 'Component'].some((kind) => kind === object.kind) && !('spec' in object)
}

/** `isForACluster` is set where an operator will see the objects, unlike where this server serves them. */
export function checkKind(located: Located, isForACluster = false): Finding[] {
  const { object, place } = located
  const kind = typeof object.kind === 'string' ? object.kind : ''

  if (kind === 'ControllerConfig' && identityOf(object).name !== CONTROLLER_CONFIG_NAME) {
    return [ignored(place, `only the ControllerConfig named ${CONTROLLER_CONFIG_NAME} is used`, 'Rename it.')]
  }
  if (MANIFEST_KINDS.includes(kind)) return []
  if (hasMistakenKind(object, kind)) {
    return [finding('error', 'invalid-field', `must be one of ${MANIFEST_KINDS.join(', ')}`, below(place, 'kind'))]
  }
  if (itemsOf(object.items).some((item) => 'kind' in item))
    return [ignored(place, 'its items are not read, since it is no List', 'Write kind: List.')]
  if (isKustomization(located)) {
    const remedy = 'Build it first, as in: kustomize build . | machine-config-server check --from -'
    return [finding('note', 'ignored-object', KUSTOMIZATION, place, remedy)]
  }
  const known = kindOf(object)
  if (known?.role === 'generator' && isForACluster) {
    return [finding('note', 'not-checked', GENERATOR, place, 'Run the generator, and check its output too.')]
  }
  if (!isForACluster && isForAnOperator(object) && (known?.group === GROUP || kind === 'PerformanceProfile')) {
    const message = `only the operator can turn a ${kind} into a MachineConfig`
    return [ignored(place, message, 'Add the MachineConfig that it generates.')]
  }
  if (wrapsMachineConfigs(located)) {
    const message = `the MachineConfig inside this ${kind} is not served`
    return [ignored(place, message, 'Only check and diff look inside. To serve it, give it a file of its own.')]
  }
  return kind ? [] : checkWithoutKind(located)
}

export const notAnObject = (place: Place): Finding =>
  ignored(place, 'this is no Kubernetes object, so it is left out', 'Correct it, or skip it with --exclude.')

/** Whether nothing tells what a document is. Our own policy file often lies among the manifests. */
export const isUnknownDocument = (located: Located): boolean =>
  typeof located.object.kind !== 'string' &&
  !isButaneConfig(located) &&
  checkKind(located).length === 0 &&
  (Object.keys(located.object).length === 0 || !policy.safeParse(located.object).success)

/** A repository can have a kustomization or a generator's input in every directory, and one hint of each is enough. */
export function withEachHintOnce(findings: Finding[]): Finding[] {
  const hints = [KUSTOMIZATION, GENERATOR]
  const byMessage = groupBy(findings, ({ message }) => message)
  return findings.flatMap((found) => {
    const [first, ...more] = byMessage.get(found.message) ?? []
    if (!hints.includes(found.message) || more.length === 0) return found
    return found === first ? { ...found, message: `${found.message}; the same goes for ${more.length} more` } : []
  })
}
