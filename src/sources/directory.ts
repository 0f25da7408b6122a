import { readdir, realpath, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { causeOf, UserError } from '../core/errors.js'
import { below, finding } from '../core/finding.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { openFiles, type Extras } from './file-source.js'
import type { ManifestFile } from './manifest-file.js'
import type { Source } from './snapshot.js'

const MANIFEST = /\.(ya?ml|json)$/i

/** Follows links, and lists a file that two paths lead to once. A directory that cannot be read is listed, so that reading it fails. */
async function findManifests(directory: string, seen = new Set<string>()): Promise<string[]> {
  let real: string
  let entries
  try {
    real = await realpath(directory)
    if (seen.has(real)) return []
    seen.add(real)
    entries = await readdir(directory, { withFileTypes: true })
  } catch {
    return [directory]
  }
  const found: string[] = []
  // Hidden names are version control, editors' locks, and the inner folders of a mounted ConfigMap.
  for (const entry of entries.filter(({ name }) => !name.startsWith('.'))) {
    const path = join(directory, entry.name)
    const target = entry.isSymbolicLink() ? await stat(path).catch(() => entry) : entry
    if (target.isDirectory()) {
      found.push(...(await findManifests(path, seen)))
    } else if (MANIFEST.test(entry.name)) {
      const file = entry.isSymbolicLink() ? await realpath(path).catch(() => path) : join(real, entry.name)
      if (!seen.has(file)) found.push(path)
      seen.add(file)
    }
  }
  return found
}

function rejectDuplicates<T>(manifests: Manifest<T>[]): Manifest<T>[] {
  const byName = new Map<string, Manifest<T>[]>()
  for (const manifest of manifests)
    byName.set(manifest.name, [...(byName.get(manifest.name) ?? []).slice(0, 1), manifest])
  return manifests.map((manifest) => {
    const [first, second] = byName.get(manifest.name) ?? []
    if (!first || !second) return manifest
    const error = finding(
      'error',
      'duplicate-name',
      `is defined twice, in ${first.place.file} and in ${second.place.file}`,
      below(second.place, 'metadata', 'name'),
    )
    return { ...manifest, value: undefined, findings: [...manifest.findings, error] }
  })
}

/** Every manifest in a directory, at any depth. */
export async function openDirectory(directory: string, extras: Extras = new Map()): Promise<Source> {
  await readdir(directory).catch((error: unknown) => {
    throw new UserError(`cannot read the directory ${directory}: ${causeOf(error)}`)
  })
  return openFiles(
    () => findManifests(directory),
    (byPath) => {
      const all = <T>(pick: (file: ManifestFile) => T[]): T[] => [...byPath.values()].flatMap(pick)
      return {
        mode: 'directory',
        pools: rejectDuplicates(all((file) => file.pools)),
        machineConfigs: rejectDuplicates(all((file) => file.machineConfigs)),
        controllerConfig: rejectDuplicates(all((file) => file.controllerConfigs))[0],
        findings: all((file) => file.findings),
      }
    },
    extras,
  )
}
