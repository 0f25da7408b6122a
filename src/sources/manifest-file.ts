import {
  CONTROLLER_CONFIG_NAME,
  type ControllerConfig,
  type MachineConfig,
  type Pool,
} from '../../schemas/kubernetes.js'
import { finding, type Finding } from '../core/finding.js'
import { isObject } from '../core/json.js'
import type { Result } from '../core/result.js'
import type { Contents } from '../files/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { toControllerConfig, toMachineConfig, toPool } from '../machineconfig/objects.js'
import { objectsOfFile, type Located } from './located.js'
import { butaneFinding, checkOtherKind } from './other-kinds.js'

/** What one file holds. */
export interface ManifestFile {
  pools: Manifest<Pool>[]
  machineConfigs: Manifest<MachineConfig>[]
  controllerConfigs: Manifest<ControllerConfig>[]
  findings: Finding[]
  /** The last time that the file could be read whole, it had objects of our kinds. */
  hadObjects: boolean
}

export type ManifestFiles = ReadonlyMap<string, ManifestFile>

export const isButaneFile = (path: string): boolean => path.toLowerCase().endsWith('.bu')

/** A file that gives no objects. */
export const fileWith = (findings: Finding[]): ManifestFile => ({
  pools: [],
  machineConfigs: [],
  controllerConfigs: [],
  findings,
  hadObjects: false,
})

function addObject(file: ManifestFile, located: Located): void {
  const { object, place, via } = located
  function add<T>(list: Manifest<T>[], manifest: Result<Manifest<T>>): void {
    if (manifest.ok) list.push({ ...manifest.value, via })
    else file.findings.push(...manifest.findings)
  }
  switch (object.kind) {
    case 'MachineConfig':
      return add(file.machineConfigs, toMachineConfig(object, place))
    case 'MachineConfigPool':
      return add(file.pools, toPool(object, place))
    case 'ControllerConfig':
      if (isObject(object.metadata) && object.metadata.name !== CONTROLLER_CONFIG_NAME) {
        const message = `only the ControllerConfig named ${CONTROLLER_CONFIG_NAME} is used`
        file.findings.push(finding('warning', 'ignored-object', message, place, 'Rename it.'))
        return
      }
      return add(file.controllerConfigs, toControllerConfig(object, place))
    default:
      file.findings.push(...checkOtherKind(located))
  }
}

export function manifestFileOf(objects: Located[], findings: Finding[]): ManifestFile {
  const file = fileWith([...findings])
  for (const located of objects) addObject(file, located)
  const lists = [file.pools, file.machineConfigs, file.controllerConfigs]
  return { ...file, hadObjects: lists.some((list) => list.length > 0) }
}

/** Reads a file that a server follows. `previous` is what it held before it changed. */
export function loadManifestFile(contents: Contents, path: string, previous?: ManifestFile): ManifestFile {
  const place = { file: path, path: [] }
  if (isButaneFile(path)) return fileWith([butaneFinding(place)])
  const hadObjects = previous?.hadObjects ?? false
  // `command > file` empties the file long before it fills it.
  if (hadObjects && contents.value?.length === 0) {
    const message = 'has become empty, as it does while it is being written'
    const emptied = finding('error', 'unreadable', message, place, 'Finish writing it, or remove it.')
    return { ...fileWith([emptied]), hadObjects }
  }
  const read = objectsOfFile(contents, path)
  return read.ok ? manifestFileOf(read.value.objects, read.value.warnings) : { ...fileWith(read.findings), hadObjects }
}
