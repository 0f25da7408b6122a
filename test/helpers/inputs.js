import { stringify } from 'yaml'
import { describe } from '../../dist/src/core/finding.js'
import { RENDERING } from '../../dist/src/sources/input-file.js'
import { loadInputs } from '../../dist/src/cli/inputs.js'
import { GROUP } from './manifests.js'

/** Reads paths, and lists of objects as if each were a file. */
export async function read(inputs, rules = RENDERING) {
  const asInput = (input, index) =>
    Array.isArray(input) ? { name: `input-${index}`, bytes: Buffer.from(yamlOf(...input)) } : input
  const { objects, renderer } = await loadInputs({ ...rules, from: inputs.map(asInput) }, rules)
  return { objects, snapshot: renderer.snapshot }
}

export const snapshotOf = async (inputs, rules) => (await read(inputs, rules)).snapshot

export const yamlOf = (...objects) =>
  objects.map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0 })).join('---\n')

export const namesOf = (manifests) => manifests.map(({ name }) => name)

/** The names of the MachineConfigs that a pool is made from, or the code of the problem. */
export function partsOf(snapshot, pool) {
  const recipe = snapshot.recipeFor(pool)
  return recipe.ok ? namesOf(recipe.value.parts) : recipe.code
}

/** Each finding as `severity code: description`, with `directory` left out of file names. */
export const linesOf = (findings, directory) =>
  findings.map((found) => `${found.severity} ${found.code}: ${describe(found)}`.replaceAll(`${directory}/`, ''))

/** The object as an API server returns it. */
export const stored = (object) => ({ ...object, metadata: { ...object.metadata, uid: 'uid', resourceVersion: '1' } })

export const GATHER = 'must-gather.local.1/image'

const folderOf = ({ kind, metadata }) =>
  ({
    Node: 'cluster-scoped-resources/core',
    ClusterVersion: 'cluster-scoped-resources/config.openshift.io',
    CertificateSigningRequest: 'cluster-scoped-resources/certificates.k8s.io',
    Machine: `namespaces/${metadata.namespace}/machine.openshift.io`,
    PodDisruptionBudget: `namespaces/${metadata.namespace}/policy`,
    ClusterOperator: 'cluster-scoped-resources/config.openshift.io',
    MachineSet: `namespaces/${metadata.namespace}/machine.openshift.io`,
  })[kind] ?? (metadata.namespace ? `namespaces/${metadata.namespace}/core` : `cluster-scoped-resources/${GROUP}`)

/** The files of a must-gather that has these objects, for `directory`. Kinds of the core namespaces form lists. */
export function mustGather(objects, root = GATHER) {
  const files = {}
  const lists = {}
  for (const object of objects) {
    const path = `${root}/${folderOf(object)}/${object.kind.toLowerCase()}s`
    if (path.includes('/namespaces/') && path.includes('/core/')) {
      lists[path] ??= { apiVersion: 'v1', kind: `${object.kind}List`, items: [] }
      lists[path].items.push(stored(object))
    } else {
      files[`${path}/${object.metadata.name}.yaml`] = `---\n${yamlOf(stored(object))}`
    }
  }
  for (const [path, list] of Object.entries(lists)) files[`${path}.yaml`] = `---\n${yamlOf(list)}`
  return files
}
