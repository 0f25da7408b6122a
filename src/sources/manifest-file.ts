import {
  CONTROLLER_CONFIG_NAME,
  GROUP,
  type ControllerConfig,
  type MachineConfig,
  type Pool,
} from '../../schemas/kubernetes.js'
import { below, finding, type Finding, type Path, type Place } from '../core/finding.js'
import { isObject, type JsonObject } from '../core/json.js'
import type { Result } from '../core/result.js'
import type { Contents } from '../files/read-file.js'
import { readDocuments } from '../files/yaml.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { toControllerConfig, toMachineConfig, toPool } from '../machineconfig/objects.js'

/** What one file holds. */
export interface ManifestFile {
  pools: Manifest<Pool>[]
  machineConfigs: Manifest<MachineConfig>[]
  controllerConfigs: Manifest<ControllerConfig>[]
  findings: Finding[]
  /** It has held objects of ours, and has not been written whole since. */
  matters: boolean
}

export interface Located {
  object: JsonObject
  /** Its paths start at the object, and its lines are the file's. */
  place: Place
  /** From the document to the object. */
  within: Path
}

const KINDS = ['MachineConfig', 'MachineConfigPool', 'ControllerConfig']
const KINDS_THAT_THE_OPERATOR_RENDERS = ['KubeletConfig', 'ContainerRuntimeConfig']

/** The objects of a document, with lists opened. */
export function objectsIn(value: unknown, place: Place, within: Path = [], inherited: JsonObject = {}): Located[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => objectsIn(item, place, [...within, index], inherited))
  if (!isObject(value)) return []
  if (typeof value.kind === 'string' && value.kind.endsWith('List') && 'items' in value) {
    const itemKind = value.kind.slice(0, -'List'.length)
    return objectsIn(
      value.items,
      place,
      [...within, 'items'],
      itemKind ? { apiVersion: value.apiVersion, kind: itemKind } : {},
    )
  }
  return [
    {
      object: { ...inherited, ...value },
      within,
      place: { ...place, lineOf: (path) => place.lineOf?.([...within, ...path]) },
    },
  ]
}

/** Other kinds are none of our business, unless leaving them out might leave out a piece of a node. */
export function checkOtherKind({ object, place }: Located): Finding[] {
  const kind = typeof object.kind === 'string' ? object.kind : ''
  if (KINDS.includes(kind)) return []
  const ours = typeof object.apiVersion === 'string' && object.apiVersion.startsWith(`${GROUP}/`)
  const hasConfig = isObject(object.spec) && isObject(object.spec.config) && 'ignition' in object.spec.config
  if (
    KINDS.some((known) => known.toLowerCase() === kind.toLowerCase()) ||
    (ours && !kind) ||
    (hasConfig && (ours || !kind))
  ) {
    return [finding('error', 'invalid-field', `must be one of ${KINDS.join(', ')}`, below(place, 'kind'))]
  }
  const ignored = (message: string, remedy: string): Finding[] => [
    finding('warning', 'ignored-object', message, place, remedy),
  ]
  if (KINDS_THAT_THE_OPERATOR_RENDERS.includes(kind))
    return ignored(
      `only the operator can turn a ${kind} into a MachineConfig`,
      'Add the MachineConfig that it generates.',
    )
  if (!kind && 'variant' in object)
    return ignored('this is a Butane config, which is not served', 'Run it through butane to get a MachineConfig.')
  if (!kind && 'ignition' in object)
    return ignored(
      'this is a bare Ignition config, which belongs to no pool',
      'Put it under spec.config of a MachineConfig.',
    )
  return []
}

function sortInto(file: ManifestFile, located: Located): void {
  const { object, place } = located
  const add = <T>(list: Manifest<T>[], manifest: Result<Manifest<T>>): unknown =>
    manifest.ok ? list.push(manifest.value) : file.findings.push(...manifest.findings)
  if (object.kind === 'MachineConfig') add(file.machineConfigs, toMachineConfig(object, place))
  else if (object.kind === 'MachineConfigPool') add(file.pools, toPool(object, place))
  else if (object.kind !== 'ControllerConfig') file.findings.push(...checkOtherKind(located))
  else if (isObject(object.metadata) && object.metadata.name !== CONTROLLER_CONFIG_NAME) {
    file.findings.push(
      finding(
        'warning',
        'ignored-object',
        `only the ControllerConfig named ${CONTROLLER_CONFIG_NAME} is used`,
        place,
        'Rename it.',
      ),
    )
  } else add(file.controllerConfigs, toControllerConfig(object, place))
}

export function loadManifestFile(contents: Contents, path: string, previous?: ManifestFile): ManifestFile {
  const file: ManifestFile = {
    pools: [],
    machineConfigs: [],
    controllerConfigs: [],
    findings: [],
    matters: previous?.matters ?? false,
  }
  // `command > file` empties the file long before it fills it.
  if (file.matters && contents.value?.length === 0) {
    return {
      ...file,
      findings: [
        finding(
          'error',
          'unreadable',
          'has become empty, as it does while it is being written',
          { file: path, path: [] },
          'Finish writing it, or remove it.',
        ),
      ],
    }
  }
  const documents = contents.ok ? readDocuments(contents.value, path) : contents
  if (!documents.ok) return { ...file, findings: documents.findings }
  for (const located of documents.value.flatMap(({ value, place }) => objectsIn(value, place))) sortInto(file, located)
  return { ...file, matters: file.pools.length + file.machineConfigs.length + file.controllerConfigs.length > 0 }
}
