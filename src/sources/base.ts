// What a change is compared with: an earlier revision of the same paths, or the cluster that it is applied to.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdtemp, realpath, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { promisify } from 'node:util'
import type { Pool } from '../../schemas/kubernetes.js'
import { UserError } from '../core/errors.js'
import { ok } from '../core/finding.js'
import { isObject, type JsonObject, parseObject, textOrNothing, valueAt } from '../core/json.js'
import { LAST_APPLIED, type Manifest } from '../kubernetes/manifest.js'
import {
  type ApiResource,
  fieldsOf,
  fullNameOf,
  identityOf,
  type IsNeeded,
  type Listed,
  listedOf,
  type Located,
  type Objects,
} from '../kubernetes/objects.js'
import { selectedBy } from '../machineconfig/merge.js'
import { MACHINE_CONFIGS, POOLS } from '../machineconfig/objects.js'
import { objectsOfFiles } from './file-objects.js'
import { readInputs, type ReadOptions } from './read-inputs.js'

async function git(directory: string, args: string[], env = {}): Promise<string> {
  const { stdout } = await promisify(execFile)('git', ['-C', directory, ...args], { env: { ...process.env, ...env } })
  return stdout.trimEnd()
}

/** Undefined outside a Git repository. */
export async function repositoryOf(path: string): Promise<string | undefined> {
  const directory = existsSync(`${path}/`) ? path : dirname(path)
  return git(directory, ['rev-parse', '--show-toplevel']).catch(() => undefined)
}

/** Reads the paths as a revision has them. An index of its own leaves the user's repository untouched. */
export async function readRevision(revision: string, paths: string[], options: ReadOptions): Promise<Objects> {
  const [first = '-'] = paths
  const top = first === '-' ? undefined : await repositoryOf(first)
  const within = await Promise.all(
    paths.map(async (path) => relative(top ?? '', await realpath(path).catch(() => '..'))),
  )
  if (top === undefined || paths.includes('-') || within.some((path) => path.split('/')[0] === '..')) {
    throw new UserError(`--base ${revision} is no file or directory, and --from is not in a Git repository`, 2)
  }
  const scratch = await mkdtemp(join(tmpdir(), 'machine-config-server-'))
  const tree = join(scratch, 'tree')
  try {
    const env = { GIT_INDEX_FILE: join(scratch, 'index') }
    await git(top, ['read-tree', '--no-sparse-checkout', '--end-of-options', revision], env).catch(() => {
      throw new UserError(
        `--base ${revision} is no file, directory or Git revision; in a shallow clone, fetch it first`,
        2,
      )
    })
    await git(top, ['checkout-index', '--all', `--prefix=${tree}/`], env)
    const existing = within.map((path) => join(tree, path)).filter((path) => existsSync(path))
    const { documents = [], findings } = await readInputs(existing, options)
    const renamed = <T extends { file?: string }>(at: T): T => ({
      ...at,
      file: relative('', join(top, relative(tree, at.file ?? tree))),
    })
    const objects = documents.map((located) => ({ ...located, place: renamed(located.place) }))
    return objectsOfFiles([{ objects, findings: findings.map(renamed), hadManifests: false }])
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

/** As `oc apply` does it: a field that the file lacks stays, unless the last apply set it. */
function merged(stored: unknown, written: unknown, lastApplied: unknown): unknown {
  if (!isObject(stored) || !isObject(written)) return written
  const last = fieldsOf(lastApplied)
  const kept = Object.entries(stored).filter(([key]) => !Object.hasOwn(last, key))
  const given = Object.entries(written).map(([key, field]) => [key, merged(stored[key], field, last[key])])
  return Object.fromEntries([...kept, ...given])
}

function applied(written: Located, stored: Located[]): Located {
  const before = stored.find(({ object }) => isSameObject(object, written.object))?.object
  // Whatever tool applies a MachineConfig, its author means all of it.
  if (!before || before.kind === 'MachineConfig') return written
  const lastApplied = parseObject(textOrNothing(valueAt(before, ['metadata', 'annotations', LAST_APPLIED])))
  return { ...written, object: fieldsOf(merged(before, written.object, lastApplied)) }
}

const isSameObject = (a: JsonObject, b: JsonObject): boolean => a.kind === b.kind && fullNameOf(a) === fullNameOf(b)

/**
 * A cluster or a dump, before and after the files are applied to it. Nothing is deleted. Of the objects that are only
 * compared, the cluster is asked for those that the files have and `isCompared` accepts.
 */
export async function beforeAndAfter(
  cluster: Objects,
  files: Objects,
  isCompared: (object: JsonObject) => boolean,
): Promise<[Objects, Objects]> {
  const documents = (files.documents ?? []).filter(
    ({ object }) => isCompared(object) && object.kind !== 'MachineConfig',
  )
  const found: Located[] = []
  for (const { object } of documents) {
    const { apiVersion, kind } = object
    const { name, namespace } = identityOf(object)
    if (typeof apiVersion !== 'string' || typeof kind !== 'string' || name === undefined) continue
    const resource = { apiVersion, kind, name, namespace, read: ok<Located>, optional: 'it counts as new' }
    found.push(...(await cluster.list(resource)).items)
  }

  async function list<T>(resource: ApiResource<T>, isNeeded?: IsNeeded): Promise<Listed<T>> {
    const unread = { ...resource, read: ok<Located> }
    const [stored, written] = [await cluster.list(unread, isNeeded), await files.list(unread)]
    const kept = stored.items.filter(({ object }) => !written.items.some((other) => isSameObject(object, other.object)))
    const all = [...kept, ...written.items.map((located) => applied(located, stored.items))]
    const { items, errors } = listedOf(all.map(resource.read))
    return { items, errors: [...stored.errors, ...errors], gap: stored.gap }
  }

  const findings = [...cluster.findings, ...files.findings]
  return [
    { ...cluster, documents: found },
    { ...cluster, list, findings, documents: documents.map((located) => applied(located, found)) },
  ]
}

/** The files alone, but with the pools that select their MachineConfigs, which only the cluster may have in full. */
export function withTheirPools(files: Objects, after: Objects): Objects {
  async function listPools(): Promise<Listed<Manifest<Pool>>> {
    const [pools, configs] = [await after.list(POOLS), await files.list(MACHINE_CONFIGS)]
    const items = pools.items.flatMap((pool) => {
      if (!pool.value) return pool
      const { metadata, spec } = pool.value
      const isUsed = selectedBy(pool.value, configs.items).length > 0
      return isUsed ? { ...pool, value: { metadata, spec: { ...spec, configuration: undefined } } } : []
    })
    return { ...pools, items }
  }
  const list: Objects['list'] = (resource, isNeeded) =>
    resource.kind === POOLS.kind ? (listPools() as Promise<Listed<never>>) : files.list(resource, isNeeded)
  return { ...files, list }
}
