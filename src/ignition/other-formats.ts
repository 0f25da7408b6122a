import { isObject, type JsonObject } from '../core/json.js'

/** A kind of file that people take for an Ignition config. Adding a version would not make it one. */
export interface OtherFormat {
  name: string
  remedy: string
  matches: (document: JsonObject) => boolean
}

const hasAny = (value: unknown, ...keys: string[]): boolean =>
  isObject(value) && keys.some((key) => Object.hasOwn(value, key))

function entriesAt(document: JsonObject, section: string, list: string): JsonObject[] {
  const parent = document[section]
  const entries = isObject(parent) ? parent[list] : undefined
  return Array.isArray(entries) ? entries.filter(isObject) : []
}

const hasSnakeCaseKey = (entry: JsonObject): boolean => Object.keys(entry).some((key) => key.includes('_'))

/** It has Ignition's sections, but with keys in snake case, inline contents, or sections for its own services. */
const isContainerLinuxConfig = (document: JsonObject): boolean =>
  hasAny(document, 'etcd', 'flannel', 'docker', 'locksmith', 'update') ||
  entriesAt(document, 'passwd', 'users').some(hasSnakeCaseKey) ||
  entriesAt(document, 'storage', 'disks').some(hasSnakeCaseKey) ||
  entriesAt(document, 'storage', 'files').some(({ contents }) => hasAny(contents, 'inline', 'local', 'remote'))

const isKustomization = (document: JsonObject): boolean =>
  document.kind === 'Kustomization' ||
  hasAny(document, 'resources', 'bases', 'patches', 'patchesStrategicMerge', 'components', 'generators')

const OTHER_FORMATS: OtherFormat[] = [
  {
    name: 'an Ignition config of spec 1, which cannot be read',
    remedy: 'Rewrite it in spec 2.2 or later: spec 1 lays out its files and units differently.',
    matches: (document) => hasAny(document, 'ignitionVersion'),
  },
  {
    name: 'a Butane config',
    remedy: 'Run it through butane, and use the output.',
    matches: (document) => hasAny(document, 'variant'),
  },
  {
    name: 'a kustomization',
    remedy: 'Run kustomize build on its directory and use the output, or name the files that it lists.',
    matches: isKustomization,
  },
  {
    name: 'a cloud-config',
    remedy: 'Ignition cannot read it. Rewrite it as a Butane or Ignition config.',
    matches: (document) => hasAny(document, 'write_files', 'runcmd', 'bootcmd', 'coreos', 'ssh_authorized_keys'),
  },
  {
    name: 'a Container Linux Config',
    remedy: 'Run it through ct, the Container Linux Config Transpiler, and use the output.',
    matches: isContainerLinuxConfig,
  },
]

export const otherFormatOf = (document: JsonObject): OtherFormat | undefined =>
  OTHER_FORMATS.find(({ matches }) => matches(document))
