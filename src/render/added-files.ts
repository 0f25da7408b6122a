import type { Config3, File3 } from '../../schemas/ignition3.js'
import { KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { isOlder, isSpec2 } from '../core/specs.js'
import { FILE_MODE, mapFiles } from '../ignition/config.js'
import type { TranslationContext } from '../ignition/context.js'
import { encodeDataUrl } from '../ignition/data-url.js'
import { originOf } from '../ignition/origin.js'
import { declaredSpec } from '../ignition/read.js'
import { DAEMON_SPEC } from '../machineconfig/read.js'
import type { Recipe } from '../sources/recipe.js'

// What the server adds to a pool's config, for the kubelet and the first-boot daemon.

const CERTIFICATES = [
  ['kubeAPIServerServingCAData', '/etc/kubernetes/kubelet-ca.crt'],
  ['cloudProviderCAData', '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem'],
] as const

const addedFile = (path: string, contents: Buffer | string): File3 => ({
  path,
  overwrite: true,
  mode: FILE_MODE,
  contents: { source: encodeDataUrl(contents) },
})

/** A paused pool's config can hold an expired CA, so the current one replaces its contents. */
export function withCurrentCertificates(config: Config3, { controller }: Recipe, context: TranslationContext): Config3 {
  return CERTIFICATES.reduce((current, [key, path]) => {
    const data = controller?.[key]
    if (!data) return current
    const added = addedFile(path, Buffer.from(data, 'base64'))
    const old = current.storage?.files?.find((file) => file.path === path)
    if (!old) return withFiles(current, [added], context)
    context.changed(originOf(old), 'its contents are replaced by the current CA of the ControllerConfig')
    return mapFiles(current, (file) => (file === old ? { ...old, contents: added.contents } : file))
  }, config)
}

export function withFiles(config: Config3, added: File3[], context: TranslationContext): Config3 {
  const paths = new Set(added.map(({ path }) => path))
  const keep = (node: { path: string }): boolean => {
    if (paths.has(node.path))
      context.add(
        'warning',
        'ignored-field',
        originOf(node),
        `the server writes ${node.path} itself, in place of this entry`,
        'Remove the entry.',
      )
    return !paths.has(node.path)
  }
  const { directories, files = [], links } = config.storage ?? {}
  return {
    ...config,
    storage: {
      ...config.storage,
      directories: directories?.filter(keep),
      files: [...files.filter(keep), ...added],
      links: links?.filter(keep),
    },
  }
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

/** The files that depend on the spec only through the MachineConfig. */
export const filesFor = (machineConfig: MachineConfig, recipe: Recipe): File3[] => [
  addedFile('/etc/machine-config-daemon/node-annotations.json', nodeAnnotations(machineConfig, recipe)),
  ...recipe.nodeFiles.map(({ path, contents }) => addedFile(path, contents)),
  addedFile('/etc/mcs-machine-config-content.json', JSON.stringify(machineConfig)),
]

/** The first-boot daemon may be as old as the boot image or the MachineConfig, and must be able to parse this version. */
export function encapsulatedFile(machineConfig: MachineConfig, served: Spec): File3 {
  const candidates: ReadableSpec[] = [served, declaredSpec(machineConfig.spec?.config) ?? served, DAEMON_SPEC]
  const oldest = candidates.reduce((a, b) => (isOlder(a, b) ? a : b))
  const config = { ignition: { version: isSpec2(oldest) ? '2.2.0' : oldest } }
  return addedFile(
    '/etc/ignition-machine-config-encapsulated.json',
    JSON.stringify({ ...machineConfig, spec: { ...machineConfig.spec, config } }),
  )
}
