import type { Config2 } from '../../../schemas/ignition2.js'
import type { Config3, Directory3 } from '../../../schemas/ignition3.js'
import { isConfig2, octal, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf } from '../origin.js'
import { ancestors, cleanPath, UNIT_DIRECTORY, unitPath } from '../paths.js'
import { checkResource } from './resources.js'
import { checkLength, checkPath, LONGEST_PATH } from './values.js'

// Below 512 most such numbers are ordinary modes in decimal: 420 is 0644.
const LOOKS_OCTAL = /^(400|440|444|500|5[45][045]|[67][0-7][0-7]|1777)$/

const nodesOf = <D, F, L>(storage: { directories?: D[]; files?: F[]; links?: L[] } = {}): (D | F | L)[] => [
  ...(storage.directories ?? []),
  ...(storage.files ?? []),
  ...(storage.links ?? []),
]

function checkNode(node: Directory3, spec2: boolean, context: TranslationContext): void {
  checkPath(node.path, !spec2, originOf(node, 'path'), context)
  for (const key of ['user', 'group'] as const) {
    if (node[key]?.id !== undefined && node[key].name)
      context.invalid(originOf(node, key), 'has both an id and a name', 'Keep one of them.')
  }
  const { mode } = node
  if (mode === undefined) return
  if (mode < 0 || mode > 0o7777) {
    context.invalid(originOf(node, 'mode'), 'must be between 0 and 07777')
  } else if (LOOKS_OCTAL.test(String(mode))) {
    const remedy = `If 0${mode} was meant, write mode: 0${mode} in YAML or ${Number.parseInt(String(mode), 8)} in JSON.`
    context.suspect(
      originOf(node, 'mode'),
      `${mode} is decimal, so ${node.path} gets mode ${octal(mode)}; 0${mode} was probably meant`,
      remedy,
    )
  }
}

function validateNodes2({ storage }: Config2, context: TranslationContext): void {
  const defined = new Set(['root', ...(storage?.filesystems ?? []).map(({ name }) => name)])
  for (const node of nodesOf(storage)) {
    checkNode(node, true, context)
    if (!node.filesystem)
      context.invalid(originOf(node, 'filesystem'), 'is missing, and spec 2 requires it', 'Add filesystem: root.')
    else if (!defined.has(node.filesystem))
      context.suspect(originOf(node, 'filesystem'), 'names a filesystem that this config does not define')
  }
  for (const file of storage?.files ?? []) {
    checkResource(file.contents, true, context)
    if (file.append && file.overwrite) context.invalid(originOf(file, 'overwrite'), 'cannot be true when appending')
  }
}

function unitPaths({ systemd }: Config3): Set<string> {
  return new Set(
    (systemd?.units ?? []).flatMap((unit) => [
      ...(unit.contents ? [unitPath(UNIT_DIRECTORY, unit.name)] : []),
      ...(unit.dropins ?? [])
        .filter((dropin) => dropin.contents)
        .map((dropin) => unitPath(UNIT_DIRECTORY, unit.name, dropin.name)),
    ]),
  )
}

function validateNodes3(config: Config3, context: TranslationContext): void {
  const { files = [], directories = [], links = [] } = config.storage ?? {}
  const linkPaths = new Set(links.map(({ path }) => path))
  const directoryPaths = new Set(directories.map(({ path }) => path))
  const writtenByUnits = unitPaths(config)
  for (const node of nodesOf(config.storage)) {
    checkNode(node, false, context)
    if (writtenByUnits.has(node.path))
      context.invalid(originOf(node, 'path'), 'is also written by a systemd unit or drop-in', 'Keep one of them.')
    if (
      linkPaths.size > 0 &&
      node.path.length <= LONGEST_PATH &&
      ancestors(node.path).some((path) => linkPaths.has(path))
    ) {
      context.invalid(
        originOf(node),
        'lies below a link of the same config, which spec 3 forbids',
        'Use the path that the link leads to.',
      )
    }
  }
  for (const file of files) {
    for (const resource of [file.contents, ...(file.append ?? [])]) checkResource(resource, false, context)
    if (file.overwrite && file.contents?.source === undefined) {
      context.invalid(
        originOf(file, 'overwrite'),
        'needs contents.source',
        'Give a source (data:, for an empty file), or remove overwrite.',
      )
    }
  }
  for (const link of links) {
    if (!link.target) context.invalid(originOf(link, 'target'), 'is missing')
    else if (link.hard && directoryPaths.has(cleanPath(link.target)))
      context.invalid(originOf(link), 'is a hard link to a directory')
  }
}

export function validateNodes(config: Config, context: TranslationContext): void {
  for (const link of config.storage?.links ?? [])
    checkLength(link.target, LONGEST_PATH, originOf(link, 'target'), context)
  if (isConfig2(config)) validateNodes2(config, context)
  else validateNodes3(config, context)
}
