import { basename, dirname, join } from 'node:path'
import { apiServer, CONTROLLER_CONFIG_NAME, type TlsProfile } from '../../schemas/kubernetes.js'
import { finding, isError, type Finding } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { problem, type Problem } from '../core/problem.js'
import type { Result } from '../core/result.js'
import { listFolders } from '../files/listing.js'
import { readDocument } from '../documents/read.js'
import { readContents } from '../files/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { CONTROL_PLANE, isControlPlane } from '../machineconfig/objects.js'
import { openFiles, type Extras } from './file-source.js'
import type { ManifestFile, ManifestFiles } from './manifest-file.js'
import { findPool, operatorRecipe } from './recipe.js'
import { snapshotOf, type Inputs, type NodeFiles, type Recipe, type Snapshot, type Source } from './snapshot.js'

const FOLDERS = {
  MachineConfigPool: 'machine-pools',
  MachineConfig: 'machine-configs',
  ControllerConfig: 'controller-config',
}

const isManifest = (path: string): boolean => path.endsWith('.yaml')

/** In this layout a file's name tells which object it holds, so a broken file affects only the pools that need it. */
function namedByFile<T>(path: string, kind: string, manifests: Manifest<T>[], fileFindings: Finding[]): Manifest<T> {
  const name = basename(path, '.yaml')
  const [only, second] = manifests
  const errors = fileFindings.filter(isError)
  if (only && !second && errors.length === 0) return only.name === name ? only : { ...only, name }
  const place = { file: path, path: [] }
  const findings = errors.length > 0 ? errors : [finding('error', 'unreadable', `must hold exactly one ${kind}`, place)]
  return { name, metadata: { name }, place, digest: () => '', findings }
}

function inFolder<T>(
  files: ManifestFiles,
  kind: keyof typeof FOLDERS,
  pick: (file: ManifestFile) => Manifest<T>[],
): Manifest<T>[] {
  return [...files]
    .filter(([path]) => isManifest(path) && basename(dirname(path)) === FOLDERS[kind])
    .map(([path, file]) => namedByFile(path, kind, pick(file), file.findings))
}

function bootstrapRecipe(inputs: Inputs, name: string): Result<Recipe, Problem> {
  if (!isControlPlane(name)) {
    const served = CONTROL_PLANE.join(' and ')
    return problem(
      'bootstrap-pool',
      `the bootstrap server serves only ${served}; other pools must wait for the cluster's server`,
    )
  }
  const pool = findPool(inputs, name)
  if (!pool.ok) return pool
  return operatorRecipe(inputs, pool.value, pool.value.value.status?.configuration?.name)
}

function bootstrapSnapshot(files: ManifestFiles, nodeFiles: NodeFiles): Snapshot {
  const controllerConfigs = inFolder(files, 'ControllerConfig', (file) => file.controllerConfigs)
  const inputs: Inputs = {
    pools: inFolder(files, 'MachineConfigPool', (file) => file.pools),
    machineConfigs: inFolder(files, 'MachineConfig', (file) => file.machineConfigs),
    controllerConfig: controllerConfigs.find(({ name }) => name === CONTROLLER_CONFIG_NAME),
    // Any other path is a folder that cannot be read.
    findings: [...files].flatMap(([path, file]) => (isManifest(path) ? [] : file.findings)),
    ...nodeFiles,
  }
  return snapshotOf(inputs, bootstrapRecipe)
}

/** The directory that the operator's bootstrap writes. It need not exist yet. */
export function openBootstrap(base: string, extras: Extras): Promise<Source> {
  const folders = Object.values(FOLDERS).map((folder) => join(base, folder))
  return openFiles(() => listFolders(folders, isManifest), bootstrapSnapshot, extras)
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
