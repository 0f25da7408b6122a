import { readdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { apiServer, CONTROLLER_CONFIG_NAME, type TlsProfile } from '../../schemas/kubernetes.js'
import { finding, isError } from '../core/finding.js'
import { canonical } from '../core/json.js'
import { readContents } from '../files/read-file.js'
import { readDocument } from '../files/yaml.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { openFiles, type Extras } from './file-source.js'
import type { ManifestFile } from './manifest-file.js'
import type { Source } from './snapshot.js'

const FOLDERS = { pools: 'machine-pools', machineConfigs: 'machine-configs', controllerConfigs: 'controller-config' }

async function listFolder(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => [])
  return names.filter((name) => name.endsWith('.yaml') && !name.startsWith('.')).map((name) => join(folder, name))
}

/** In this layout a file's name says which object it is, so a broken file affects only those who look for it. */
function byFileName<T>(
  files: ReadonlyMap<string, ManifestFile>,
  folder: string,
  kind: string,
  pick: (file: ManifestFile) => Manifest<T>[],
): Manifest<T>[] {
  return [...files]
    .filter(([path]) => basename(dirname(path)) === folder)
    .map(([path, file]) => {
      const name = basename(path, '.yaml')
      const [only, second] = pick(file)
      const errors = file.findings.filter(isError)
      if (only && !second && errors.length === 0) return { ...only, name }
      const place = { file: path, path: [] }
      return {
        name,
        metadata: { name },
        place,
        digest: '',
        findings: errors.length > 0 ? errors : [finding('error', 'unreadable', `must hold exactly one ${kind}`, place)],
      }
    })
}

/** The directory that the operator's bootstrap writes. It need not exist yet. */
export function openBootstrap(base: string, extras: Extras): Promise<Source> {
  const list = async (): Promise<string[]> =>
    (await Promise.all(Object.values(FOLDERS).map((folder) => listFolder(join(base, folder))))).flat()
  return openFiles(
    list,
    (files) => ({
      mode: 'bootstrap',
      pools: byFileName(files, FOLDERS.pools, 'MachineConfigPool', (file) => file.pools),
      machineConfigs: byFileName(files, FOLDERS.machineConfigs, 'MachineConfig', (file) => file.machineConfigs),
      controllerConfig: byFileName(
        files,
        FOLDERS.controllerConfigs,
        'ControllerConfig',
        (file) => file.controllerConfigs,
      ).find(({ name }) => name === CONTROLLER_CONFIG_NAME),
      findings: [],
    }),
    extras,
  )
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
