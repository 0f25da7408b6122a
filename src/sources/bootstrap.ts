// The directory that the operator's bootstrap writes.
import { basename, dirname, join } from 'node:path'
import { apiServer, CONTROLLER_CONFIG_NAME, type TlsProfile } from '../../schemas/kubernetes.js'
import { finding, isError } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { readDocument } from '../documents/read.js'
import { listFolders } from '../files/listing.js'
import { readContents } from '../files/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import type { ApiResource } from '../kubernetes/objects.js'
import { CONTROLLER_CONFIGS, MACHINE_CONFIGS, POOLS } from '../machineconfig/objects.js'
import { objectsOfFiles } from './file-objects.js'
import { followFiles } from './follow.js'
import type { InputFile } from './input-file.js'
import type { Extras, NodeFiles } from './node-files.js'
import { type Snapshot, snapshotOf, type Source } from './snapshot.js'

const FOLDERS: Record<string, string> = {
  MachineConfigPool: 'machine-pools',
  MachineConfig: 'machine-configs',
  ControllerConfig: 'controller-config',
}

const isYaml = (path: string): boolean => path.endsWith('.yaml')

/** In this layout a file's name tells which object it holds, so a broken file affects only the pools that need it. */
async function namedByFile<T>(path: string, file: InputFile, resource: ApiResource<Manifest<T>>): Promise<Manifest<T>> {
  const name = basename(path, '.yaml')
  const { items, errors: unnamed } = await objectsOfFiles([file]).list(resource)
  const [only, second] = items
  const errors = [...file.findings, ...unnamed].filter(isError)
  if (only && !second && errors.length === 0) return only.name === name ? only : { ...only, name }
  const place = { file: path, path: [] }
  const notOne = finding('error', 'unreadable', `must hold exactly one ${resource.kind}`, place)
  return { name, metadata: { name }, place, digest: '', findings: errors.length > 0 ? errors : [notOne] }
}

async function bootstrapSnapshot(files: ReadonlyMap<string, InputFile>, nodeFiles: NodeFiles): Promise<Snapshot> {
  function inFolder<T>(resource: ApiResource<Manifest<T>>): Promise<Manifest<T>[]> {
    const own = [...files].filter(([path]) => isYaml(path) && basename(dirname(path)) === FOLDERS[resource.kind])
    return Promise.all(own.map(([path, file]) => namedByFile(path, file, resource)))
  }
  return snapshotOf({
    layout: 'bootstrap',
    pools: await inFolder(POOLS),
    machineConfigs: await inFolder(MACHINE_CONFIGS),
    controllerConfig: (await inFolder(CONTROLLER_CONFIGS)).find(({ name }) => name === CONTROLLER_CONFIG_NAME),
    // Any other path is a folder that cannot be read.
    findings: [...files].flatMap(([path, file]) => (isYaml(path) ? [] : file.findings)),
    ...nodeFiles,
  })
}

/** The directory need not exist yet. */
export function openBootstrap(base: string, extras: Extras): Promise<Source> {
  const folders = Object.values(FOLDERS).map((folder) => join(base, folder))
  return followFiles(() => listFolders(folders, isYaml), bootstrapSnapshot, extras)
}

/** The TLS profile of the cluster that is being installed, if the directory has one. */
export async function readTlsProfile(base: string, warn: (message: string) => void): Promise<TlsProfile> {
  const file = join(base, 'api-server/api-server.yaml')
  const contents = await readContents(file)
  if (!contents.ok && contents.findings.some(({ code }) => code === 'missing-input')) return undefined
  const document = contents.ok ? readDocument(contents.value, file) : contents
  const parsed = document.ok ? apiServer.safeParse(canonical(document.value.value)).data : undefined
  if (!parsed) warn(`${file} is not a readable APIServer, so the Intermediate TLS profile is used`)
  return parsed?.spec?.tlsSecurityProfile
}
