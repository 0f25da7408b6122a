// The sources of a server, which follow a directory or a cluster as it changes.
import { readdir } from 'node:fs/promises'
import pLimit from 'p-limit'
import type { Logger } from 'pino'
import { causeOf, earliestOutage, type Outage, traceOf, UserError } from '../core/errors.js'
import type { Release } from '../core/versions.js'
import { listDirectory, matchesAny, type Selection } from '../files/listing.js'
import type { List } from '../files/read.js'
import { FileSet } from '../files/watch.js'
import type { Api } from '../kubernetes/api.js'
import { followCluster, type Followed } from '../kubernetes/cluster-objects.js'
import type { Objects } from '../kubernetes/objects.js'
import { objectsOfFiles } from './file-objects.js'
import { directoryTree, type FileTree } from './file-tree.js'
import { type InputFile, loadInputFile } from './input-file.js'
import { findMustGathers, type FoundMustGathers, isInMustGather, leadsToManifests } from './must-gather.js'
import {
  type Extras,
  NO_NODE_FILES,
  type NodeAccess,
  type NodeFiles,
  nodeFilesOf,
  readNodeKubeconfig,
  tokenFiles,
} from './node-files.js'
import { isBuiltIn, readSnapshot, type Snapshot, type Source } from './snapshot.js'

/** Butane files are listed only to warn of them. */
export const MANIFEST_NAME = /\.(ya?ml|json|bu)$/i

export interface SurveyedDirectory {
  tree: FileTree
  found: FoundMustGathers
  /** Its manifest files, with those of must-gathers. */
  selection: Selection
}

/** Looks for must-gathers in a directory. It throws if the directory cannot be read. */
export async function surveyDirectory(directory: string, exclude: string[] = []): Promise<SurveyedDirectory> {
  await readdir(directory).catch((error: unknown) => {
    throw new UserError(`cannot read the directory ${directory}: ${causeOf(error)}`)
  })
  const isExcluded = matchesAny(exclude)
  const tree = directoryTree(directory, isExcluded)
  const found = await findMustGathers(tree)
  const skips = (path: string): boolean =>
    isExcluded(path) || (isInMustGather(path, found) && !leadsToManifests(path, found))
  return { tree, found, selection: { wants: (file) => MANIFEST_NAME.test(file), skips } }
}

/** `list` finds the manifest files, and `read` makes a snapshot of them. */
export async function followFiles(
  list: List,
  read: (files: ReadonlyMap<string, InputFile>, nodeFiles: NodeFiles) => Promise<Snapshot>,
  extras: Extras,
): Promise<Source> {
  let snapshot: Snapshot | undefined
  let fault: Outage | undefined
  async function update(): Promise<void> {
    try {
      snapshot = await read(manifests.files, nodeFilesOf(extras, extraFiles.files))
      fault = undefined
    } catch (error) {
      // No manifest may end a running server, even through a fault of our own.
      fault = { since: fault?.since ?? Date.now(), cause: `a fault of machine-config-server: ${traceOf(error)}` }
    }
  }
  const inTurn = pLimit(1)
  let isOpen = false
  const onChange = (): void => void (isOpen && inTurn(update))
  const extraFiles = await FileSet.of([...extras.values()], onChange)
  const manifests = await FileSet.open(list, loadInputFile, onChange)
  isOpen = true
  await inTurn(update)
  return {
    snapshot: () => snapshot,
    outage: () => earliestOutage([manifests.outage, extraFiles.outage, fault]),
    close() {
      manifests.close()
      extraFiles.close()
    },
  }
}

/** Follows every manifest in a directory, at any depth. */
export async function openDirectory(
  directory: string,
  extras: Extras = new Map(),
  { exclude, release }: { exclude?: string[]; release?: Release } = {},
): Promise<Source> {
  const { selection } = await surveyDirectory(directory, exclude)
  // A pool that is removed must not come back as a built-in one, with another selector.
  let hasSeenPool = false
  async function read(files: ReadonlyMap<string, InputFile>, nodeFiles: NodeFiles): Promise<Snapshot> {
    const assumesPools = hasSeenPool ? undefined : 'if-none'
    const snapshot = await readSnapshot(objectsOfFiles([...files.values()]), nodeFiles, { assumesPools, release })
    hasSeenPool ||= !snapshot.pools.every(isBuiltIn)
    return snapshot
  }
  return followFiles(() => listDirectory(directory, selection), read, extras)
}

/** Follows the pools of a cluster. Without `access` nothing is served, so configs get no kubeconfig and no image. */
export async function openCluster(api: Api, access: NodeAccess | undefined, log: Logger): Promise<Source> {
  // The files are first polled after the cluster is followed.
  const tokens = await FileSet.of(access ? tokenFiles(access) : [], () => followed.refresh())
  async function read(objects: Objects): Promise<Snapshot> {
    const nodeFiles = access ? await readNodeKubeconfig(objects, access, tokens.files) : NO_NODE_FILES
    return readSnapshot(objects, nodeFiles, { findsImages: access !== undefined, expectsRollouts: true })
  }
  const followed: Followed<Snapshot> = followCluster(api, log, read)
  return {
    snapshot: followed.current,
    outage: () => earliestOutage([followed.outage(), tokens.outage]),
    close() {
      tokens.close()
      followed.close()
    },
  }
}
