import { earliestOutage } from '../core/outage.js'
import { remember } from '../core/remember.js'
import { failuresOf } from '../core/result.js'
import { FileSet } from '../files/watch.js'
import type { Contents, List } from '../files/read.js'
import { loadManifestFile, type ManifestFiles } from './manifest-file.js'
import type { NodeFiles, Snapshot, Source } from './snapshot.js'

export const KUBECONFIG_PATH = '/etc/kubernetes/kubeconfig'

/** Files on this machine that go to every node: from their path on the node to their path here. */
export type Extras = ReadonlyMap<string, string>

export function extrasOf(kubeconfig: string | undefined, registryCertificates: [host: string, file: string][]): Extras {
  const extras = new Map(registryCertificates.map(([host, file]) => [`/etc/docker/certs.d/${host}/ca.crt`, file]))
  return kubeconfig === undefined ? extras : new Map([[KUBECONFIG_PATH, kubeconfig], ...extras])
}

/** The extras as they were read, by their path on this machine. */
export function nodeFilesOf(extras: Extras, contentsByFile: ReadonlyMap<string, Contents>): NodeFiles {
  const nodeFiles = [...extras].flatMap(([path, file]) => {
    const contents = contentsByFile.get(file)
    return contents?.ok ? [{ path, contents: contents.value }] : []
  })
  return { nodeFiles, nodeFileErrors: failuresOf([...contentsByFile.values()]) }
}

/** A source that follows manifest files. `list` finds them, and `arrange` makes a snapshot of them. */
export async function openFiles(
  list: List,
  arrange: (files: ManifestFiles, nodeFiles: NodeFiles) => Snapshot,
  extras: Extras,
): Promise<Source> {
  const extraFiles = await FileSet.of([...extras.values()])
  const arranged = remember((files: ManifestFiles, contentsByFile: ReadonlyMap<string, Contents>) =>
    arrange(files, nodeFilesOf(extras, contentsByFile)),
  )
  // Each state of the files is arranged, whether or not it is asked for, since `arrange` may remember what it saw.
  const manifests = await FileSet.open(list, loadManifestFile, (files) => arranged(files, extraFiles.files))
  arranged(manifests.files, extraFiles.files)
  return {
    snapshot: () => arranged(manifests.files, extraFiles.files),
    outage: () => earliestOutage([manifests.outage, extraFiles.outage]),
    close: () => {
      manifests.close()
      extraFiles.close()
    },
  }
}
