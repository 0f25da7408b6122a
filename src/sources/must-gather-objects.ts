import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { CORE_SCHEMA, loadAll } from 'js-yaml'
import type { Finding } from '../core/finding.js'
import type { JsonObject } from '../core/json.js'
import { failuresOf, ok, type Result } from '../core/result.js'
import { listFolders } from '../files/listing.js'
import { readContents, type Contents } from '../files/read.js'
import { decodeText } from '../documents/text.js'
import { objectsIn, objectsOfFile } from './located.js'

// The objects of a must-gather that describe the cluster and hold no config, such as its Nodes.

export interface Gathered<T> {
  items: T[]
  /** Why some files could not be read. */
  errors: Finding[]
}

/** A false match costs only time. */
const MAY_HAVE_AN_ANCHOR = /[\s[{,]&[^\s&]/

/**
 * js-yaml is many times faster than our usual reader, which counts with thousands of Nodes. It does not bound aliases
 * and its errors quote the text, so the usual reader takes over for those.
 */
function quickly(text: string | undefined): unknown[] | undefined {
  if (text === undefined || MAY_HAVE_AN_ANCHOR.test(text)) return undefined
  try {
    return loadAll(text, undefined, { schema: CORE_SCHEMA })
  } catch {
    return undefined
  }
}

function objectsOf(contents: Contents, file: string): Result<JsonObject[]> {
  const documents = contents.ok ? quickly(decodeText(contents.value)) : undefined
  if (documents) return ok(objectsIn(documents, { file, path: [] }).map(({ object }) => object))
  const read = objectsOfFile(contents, file)
  return read.ok ? ok(read.value.objects.map(({ object }) => object)) : read
}

/** Reads these files one at a time, and keeps only what `project` makes of each object. */
export async function readObjects<T>(files: string[], project: (object: JsonObject) => T): Promise<Gathered<T>> {
  const gathered: Gathered<T> = { items: [], errors: [] }
  for (const file of files) {
    const objects = objectsOf(await readContents(file), file)
    if (objects.ok) gathered.items.push(...objects.value.map(project))
    else gathered.errors.push(...objects.findings)
  }
  return gathered
}

/** A resource such as `cluster-scoped-resources/core/nodes` is a list in one file, or a folder with a file each. */
export async function readResource<T>(
  roots: string[],
  resource: string,
  project: (object: JsonObject) => T,
): Promise<Gathered<T>> {
  const folders = roots.map((root) => join(root, resource))
  const lists = folders.map((folder) => `${folder}.yaml`).filter((file) => existsSync(file))
  const listing = await listFolders(folders, (name) => name.endsWith('.yaml'))
  const { items, errors } = await readObjects([...lists, ...listing.files], project)
  return { items, errors: [...errors, ...failuresOf([...listing.failures.values()])] }
}
