// The objects of files and must-gathers, by kind.
import { dirname } from 'node:path'
import { USAGE_CONFIG_MAP } from '../../schemas/kubernetes.js'
import { failedWith, isError, type Finding, type Result } from '../core/finding.js'
import { isObject, valueAt } from '../core/json.js'
import { inSlices } from '../core/tasks.js'
import { isBlank } from '../ignition/config.js'
import { kindOf, MANIFEST_KINDS } from '../kubernetes/kinds.js'
import {
  fieldsOf,
  fullNameOf,
  groupOf,
  headOf,
  identityOf,
  listedOf,
  type ApiResource,
  type Head,
  type IsNeeded,
  type Listed,
  type Located,
  type Objects,
} from '../kubernetes/objects.js'
import { butaneFindings } from './butane.js'
import { type InputFile, isManifest } from './input-file.js'
import { isOldRenderedConfig, type MustGather } from './must-gather.js'
import { withEachHintOnce } from './other-kinds.js'

/** An object that a file still holds unchanged is not read again, and so stays the same object. */
const readBefore = new WeakMap<Located, { read: unknown; result: Result<unknown> }>()

function readOnce<T>({ read }: ApiResource<T>, located: Located): Result<T> {
  const before = readBefore.get(located)
  if (before?.read === read) return before.result as Result<T>
  const result = read(located)
  readBefore.set(located, { read, result })
  return result
}

function isOf({ apiVersion, kind, namespace, name, label }: ApiResource<unknown>, { object }: Located): boolean {
  if (object.kind !== kind) return false
  const identity = identityOf(object)
  // A manifest with the wrong apiVersion is a mistake to report. Other kinds share their names between groups.
  const hasOtherGroup = typeof object.apiVersion === 'string' && groupOf(object.apiVersion) !== groupOf(apiVersion)
  if (hasOtherGroup && !MANIFEST_KINDS.includes(kind)) return false
  if (name !== undefined && identity.name !== name) return false
  if (label && valueAt(object, ['metadata', 'labels', label.key]) !== label.value) return false
  return namespace === undefined || (identity.namespace ?? namespace) === namespace
}

export function comesFromACluster({ object }: Located): boolean {
  const { kind, status, metadata, data } = object
  if (kind === 'ConfigMap') return identityOf(object).name === USAGE_CONFIG_MAP && !isBlank(data)
  if (kind === 'MachineConfigPool') return isObject(status) && fieldsOf(metadata).uid !== undefined
  return kindOf(object)?.role === 'state' && isObject(status)
}

/** A must-gather writes the keys of an object in order, so all that comes after its metadata can be left unparsed. */
function withoutSpec(bytes: Buffer): Buffer {
  const end = bytes.indexOf('\nspec:')
  return end > bytes.indexOf('\nmetadata:') ? bytes.subarray(0, end + 1) : bytes
}

function findingsOfFiles(files: InputFile[], written: Located[]): Finding[] {
  const folderOf = ({ file = '' }: { file?: string }): string => dirname(file)
  const withManifests = new Set(written.filter(isManifest).map(({ place }) => folderOf(place)))
  const ofNeighbours = files.flatMap(({ ifBesideManifests = [] }) => ifBesideManifests)
  return [
    ...withEachHintOnce(files.flatMap(({ findings }) => findings)),
    ...ofNeighbours.filter((found) => withManifests.has(folderOf(found))),
    ...butaneFindings(written),
  ]
}

export function objectsOfFiles(files: InputFile[], mustGathers: MustGather[] = [], takenAt?: number): Objects {
  const written = files.flatMap(({ objects }) => objects)
  const origin = mustGathers.length > 0 || written.some(comesFromACluster) ? 'dump' : 'repository'

  async function list<T>(resource: ApiResource<T>, isNeeded?: IsNeeded): Promise<Listed<T>> {
    const results = new Map<unknown, Result<T>>()
    function add(located: Located): void {
      if (!isOf(resource, located)) return
      if (origin === 'dump' && isOldRenderedConfig(identityOf(located.object).name ?? '', isNeeded)) return
      // Dumps may overlap, so the last of a name counts. Which of two manifests counts is settled later.
      const key = isManifest(located)
        ? results.size
        : resource.isInEveryNamespace
          ? fullNameOf(located.object)
          : identityOf(located.object).name
      const isPatch = kindOf(located.object)?.role === 'state' && !isObject(located.object.status)
      if (!isPatch || !results.has(key)) results.set(key, readOnce(resource, located))
    }
    for (const mustGather of mustGathers) {
      for await (const { objects, findings } of mustGather.filesOf(resource, isNeeded)) {
        objects.forEach(add)
        if (findings.some(isError)) results.set(results.size, failedWith(findings.filter(isError)))
      }
    }
    await inSlices(written, add)
    const gathers = await Promise.all(mustGathers.map((mustGather) => mustGather.gathers(resource)))
    const isAbsent = results.size === 0 && !gathers.includes(true)
    const why = `the inputs have no ${resource.kind}${resource.name === undefined ? 's' : ` named ${resource.name}`}`
    return listedOf([...results.values()], isAbsent ? { cause: 'absent', why } : undefined)
  }

  async function headsOf(resource: ApiResource<unknown>): Promise<Listed<Head>> {
    const found = written.filter((located) => isOf(resource, located))
    for (const mustGather of mustGathers) {
      for await (const { objects } of mustGather.filesOf(resource, undefined, withoutSpec)) found.push(...objects)
    }
    return listedOf([...new Map(found.map((located) => [fullNameOf(located.object), headOf(located)])).values()])
  }

  return {
    origin,
    list,
    headsOf,
    documents: [...written, ...files.flatMap(({ remainders = [] }) => remainders)],
    findings: findingsOfFiles(files, written),
    takenAt,
    async logFiles(namespace, container) {
      const found = await Promise.all(mustGathers.map((mustGather) => mustGather.logFiles(namespace, container)))
      return found.flat()
    },
  }
}
