import { KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { type Finding, finding } from '../core/finding.js'
import { isOlder, isSpec2 } from '../core/versions.js'
import { entriesOf, FILE_MODE } from '../ignition/config.js'
import { encodeDataUrl } from '../ignition/inline.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { declaredSpec } from '../ignition/read.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import type { Recipe } from '../sources/recipe.js'

// What the server adds to a pool's config, for the kubelet and the first-boot daemon.

export const ANNOTATIONS_PATH = '/etc/machine-config-daemon/node-annotations.json'
export const CONTENT_PATH = '/etc/mcs-machine-config-content.json'
export const ENCAPSULATED_PATH = '/etc/ignition-machine-config-encapsulated.json'

const CERTIFICATES = [
  ['kubeAPIServerServingCAData', '/etc/kubernetes/kubelet-ca.crt'],
  ['cloudProviderCAData', '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem'],
] as const

/** A model, and what the admin should know about how it was changed. */
export interface EditedModel {
  model: Model
  findings: Finding[]
}

const addedFile = (path: string, contents: Buffer | string): ModelFile => ({
  path,
  overwrite: true,
  mode: FILE_MODE,
  contents: { source: encodeDataUrl(contents) },
})

export const withFiles = (model: Model, added: ModelFile[]): Model => ({
  ...model,
  storage: { ...model.storage, files: [...(model.storage?.files ?? []), ...added] },
})

/** Removes the entries at paths that the server writes itself. */
export function withoutPaths(model: Model, paths: string[]): EditedModel {
  const { directories = [], files = [], links = [] } = model.storage ?? {}
  const isKept = ({ path }: { path: string }): boolean => !paths.includes(path)
  const removed = entriesOf(model.storage).filter((entry) => !isKept(entry))
  if (removed.length === 0) return { model, findings: [] }

  const storage = {
    ...model.storage,
    directories: directories.filter(isKept),
    files: files.filter(isKept),
    links: links.filter(isKept),
  }
  const findings = removed.map((entry) => {
    const message = `the server writes ${entry.path} itself, in place of this entry`
    return finding('warning', 'ignored-field', message, originOf(entry), 'Remove the entry.')
  })
  return { model: { ...model, storage }, findings }
}

function withCertificate(model: Model, certificate: ModelFile): EditedModel {
  const files = model.storage?.files ?? []
  const old = files.find(({ path }) => path === certificate.path)
  if (!old) {
    const cleared = withoutPaths(model, [certificate.path])
    return { ...cleared, model: withFiles(cleared.model, [certificate]) }
  }
  const renewed = files.with(files.indexOf(old), { ...old, contents: certificate.contents })
  const message = 'its contents are replaced by the current CA of the ControllerConfig'
  return {
    model: { ...model, storage: { ...model.storage, files: renewed } },
    findings: [finding('change', 'rewritten', message, originOf(old))],
  }
}

/** A paused pool's config can hold an expired CA, so the current one replaces its contents. */
export function withCurrentCertificates(original: Model, { controller }: Recipe): EditedModel {
  let model = original
  const findings: Finding[] = []
  for (const [key, path] of CERTIFICATES) {
    const data = controller?.[key]
    if (!data) continue
    const edited = withCertificate(model, addedFile(path, Buffer.from(data, 'base64')))
    model = edited.model
    findings.push(...edited.findings)
  }
  return { model, findings }
}

function nodeAnnotations({ metadata }: MachineConfig, recipe: Recipe): string {
  const name = recipe.rendered ?? metadata.name
  const image = metadata.annotations?.[KEYS.preBuiltImage] || recipe.layeredImage
  return JSON.stringify({
    [KEYS.currentConfig]: name,
    [KEYS.currentImage]: image,
    [KEYS.desiredConfig]: name,
    [KEYS.desiredImage]: image,
    [KEYS.firstPivotConfig]: name,
    [KEYS.state]: 'Done',
  })
}

/** The first-boot daemon may be as old as the boot image or the MachineConfig, and must be able to read the version. */
function encapsulated(machineConfig: MachineConfig, served: Spec): string {
  const versions: ReadableSpec[] = [served, declaredSpec(machineConfig.spec?.config) ?? served, DAEMON_SPEC]
  const oldest = versions.reduce((a, b) => (isOlder(a, b) ? a : b))
  const config = { ignition: { version: isSpec2(oldest) ? '2.2.0' : oldest } }
  return JSON.stringify({ ...machineConfig, spec: { ...machineConfig.spec, config } })
}

export const addedFiles = (machineConfig: MachineConfig, recipe: Recipe, served: Spec): ModelFile[] => [
  addedFile(ANNOTATIONS_PATH, nodeAnnotations(machineConfig, recipe)),
  ...recipe.nodeFiles.map(({ path, contents }) => addedFile(path, contents)),
  addedFile(CONTENT_PATH, JSON.stringify(machineConfig)),
  addedFile(ENCAPSULATED_PATH, encapsulated(machineConfig, served)),
]

/** The same files without their contents, which are costly to encode and which every spec can express. */
export function emptyAddedFiles({ nodeFiles }: Recipe): ModelFile[] {
  const paths = [ANNOTATIONS_PATH, ...nodeFiles.map(({ path }) => path), CONTENT_PATH, ENCAPSULATED_PATH]
  return paths.map((path) => addedFile(path, ''))
}
