import { remember } from '../core/remember.js'
import { failuresOf } from '../core/result.js'
import { FileSet } from '../files/file-set.js'
import { loadManifestFile, type ManifestFile } from './manifest-file.js'
import type { Snapshot, Source } from './snapshot.js'

export const KUBECONFIG_PATH = '/etc/kubernetes/kubeconfig'

/** Files on this machine that go to every node: from their path on the node to their path here. */
export type Extras = ReadonlyMap<string, string>

export function extrasOf(kubeconfig: string | undefined, registryCertificates: [host: string, file: string][]): Extras {
  const extras = new Map(registryCertificates.map(([host, file]) => [`/etc/docker/certs.d/${host}/ca.crt`, file]))
  return kubeconfig === undefined ? extras : new Map([[KUBECONFIG_PATH, kubeconfig], ...extras])
}

type Arrange = (files: ReadonlyMap<string, ManifestFile>) => Omit<Snapshot, 'nodeFiles' | 'nodeFileErrors'>

/** A source of manifest files. `list` finds them, and `arrange` says what they amount to. */
export async function openFiles(list: () => Promise<string[]>, arrange: Arrange, extras: Extras): Promise<Source> {
  const manifests = await FileSet.open(list, loadManifestFile)
  const extraFiles = await FileSet.of([...extras.values()])
  const snapshotOf = remember((files: typeof manifests.files, contentsByFile: typeof extraFiles.files): Snapshot => {
    const found = [...extras].map(([path, file]) => ({ path, contents: contentsByFile.get(file) }))
    return {
      ...arrange(files),
      nodeFiles: found.flatMap(({ path, contents }) => (contents?.ok ? [{ path, contents: contents.value }] : [])),
      nodeFileErrors: failuresOf([...contentsByFile.values()]),
    }
  })
  return {
    snapshot: () => snapshotOf(manifests.files, extraFiles.files),
    outage: () => undefined,
    close: () => [manifests, extraFiles].forEach((set) => set.close()),
  }
}
