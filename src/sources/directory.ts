import { readdir } from 'node:fs/promises'
import { causeOf, UserError } from '../core/errors.js'
import { listDirectory, matchesAny, type Selection } from '../files/listing.js'
import { snapshotOfFiles } from './arrange.js'
import { openFiles, type Extras } from './file-source.js'
import type { ManifestFiles } from './manifest-file.js'
import { findMustGathers, unrelatedIn, type MustGathers } from './must-gather.js'
import type { NodeFiles, Snapshot, Source } from './snapshot.js'

/** Butane files are listed only to warn of them. */
const MANIFEST = /\.(ya?ml|json|bu)$/i

/** Which files of a directory are manifests. It throws if the directory cannot be read. */
export async function selectManifests(
  directory: string,
  exclude: string[],
): Promise<{ selection: Selection; mustGathers: MustGathers }> {
  await readdir(directory).catch((error: unknown) => {
    throw new UserError(`cannot read the directory ${directory}: ${causeOf(error)}`)
  })
  const isExcluded = matchesAny(exclude)
  const mustGathers = await findMustGathers(directory, isExcluded)
  const isUnrelated = unrelatedIn(mustGathers)
  const selection: Selection = {
    wants: (file) => MANIFEST.test(file),
    skips: (path) => isExcluded(path) || isUnrelated(path),
  }
  return { selection, mustGathers }
}

/** Follows every manifest in a directory, at any depth. */
export async function openDirectory(
  directory: string,
  extras: Extras = new Map(),
  exclude: string[] = [],
): Promise<Source> {
  const { selection } = await selectManifests(directory, exclude)
  // A pool that is removed must not come back as a built-in one, with another selector.
  let hasSeenPool = false
  const arrange = (files: ManifestFiles, nodeFiles: NodeFiles): Snapshot => {
    const all = [...files.values()]
    hasSeenPool ||= all.some(({ pools }) => pools.length > 0)
    return snapshotOfFiles([all], nodeFiles, { assumePools: !hasSeenPool })
  }
  return openFiles(() => listDirectory(directory, selection), arrange, extras)
}
