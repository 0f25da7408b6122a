// What is wrong with the entries of one config, whatever it is merged with.
import { posix } from 'node:path'
import { Minimatch } from 'minimatch'
import type { Unit3 } from '../../schemas/ignition3.js'
import type { MachineConfig } from '../../schemas/kubernetes.js'
import { below, type Finding, finding, isError, type Place } from '../core/finding.js'
import { MIB } from '../core/limits.js'
import { entriesOf } from '../ignition/config.js'
import { decodeInline, isDataUrl } from '../ignition/inline.js'
import type { Model, ModelFile } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { cleanPath, directoryOnRhcos, mountOf, pathOnRhcos, UNIT_DIRECTORY } from '../ignition/paths.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { isStandIn } from '../machineconfig/redactions.js'
import { asErrorIfMistake } from '../machineconfig/severity.js'
import { decodedBytes } from '../machineconfig/translate.js'
import { certificatesIn, isUsableAuthority, NOT_PEM } from '../pointer/read.js'
import { BLANK_OR_COMMENT, contentFindings, expiryFindings, likelyMistake } from './contents.js'
import {
  AREAS,
  DROP_IN_DIRECTORIES,
  IMAGE_DIRECTORIES,
  IMAGE_FILES,
  IMAGE_LABELS,
  KNOWN_FILES,
  NOT_A_DROP_IN,
} from './rhcos.js'

const SSH_KEY = /(^|\s)(ssh-(rsa|dss|ed25519)|ecdsa-sha2-|sk-)\S*\s+AAAA[A-Za-z\d+/]+=*(\s|$)/
const HASH_OR_LOCKED = /^($|[!*]|\$\w+\$)/
const ROOT_PARTITION = /^\/dev\/disk\/by-(part)?label\/root$/
const NAMED_BY_PATH = /\.(mount|automount)$/
const WHERE = /^[ \t]*Where[ \t]*=(.*)/gm
const PLAIN_PATH = /^\/[^%]{0,255}$/
const NEEDS_ESCAPE = /^\.|[^\w:./]/gu

/** Finds the first row of a table whose glob takes a path. */
function rowFinder<Row extends { path: string }>(rows: Row[]): (path: string) => Row | undefined {
  const globs = rows.map(({ path }) => new Minimatch(path).makeRe())
  return (path) => rows[globs.findIndex((glob) => glob && glob.test(path))]
}

export const knownFileAt = rowFinder(KNOWN_FILES)
export const imageFileAt = rowFinder(IMAGE_FILES.map((path) => ({ path })))
const imageDirectoryAt = rowFinder(IMAGE_DIRECTORIES.map((path) => ({ path })))
const dropInDirectoryAt = rowFinder(DROP_IN_DIRECTORIES)

export const breaksNode = (place: Place, message: string, remedy: string): Finding =>
  finding('warning', 'breaks-node', message, place, remedy)

/** Undefined unless the config holds them itself, and for gzip that unpacks to more than is ever parsed. */
export function bytesOf({ contents }: ModelFile): Buffer | undefined {
  if (!contents || !isDataUrl(contents.source) || isStandIn(contents.source)) return undefined
  return decodeInline(contents, { bytes: 2 * MIB }).value
}

function* areaFindings({ storage }: Model): Generator<Finding> {
  const mounts = new Set(storage?.filesystems?.flatMap(({ path }) => path ?? []))
  const directories = new Set<object>(storage?.directories)
  for (const entry of entriesOf(storage)) {
    const path = directories.has(entry) ? directoryOnRhcos(entry.path) : pathOnRhcos(entry.path)
    const area = AREAS.find((row) => path === row.path || path.startsWith(`${row.path}/`))
    if (!area || area.kind === 'writable' || mountOf(path, mounts) !== '/') continue
    // The directory of an area is there already.
    if (directories.has(entry) && path === area.path) continue
    const place = originOf(entry, 'path')
    const remedy = `Use ${area.instead ?? 'a file in /etc/tmpfiles.d that makes it at each boot'} in its place.`
    if (area.kind === 'volatile') {
      yield likelyMistake(place, `${entry.path} is lost at a reboot, after which the daemon finds it missing`, remedy)
    } else {
      const why = area.kind === 'kernel' ? 'belongs to the kernel, which cannot hold a file' : 'is read-only on RHCOS'
      const message = `${entry.path} ${why}, so a new node does not boot and a running one becomes Degraded`
      yield finding('warning', 'unwritable-path', message, place, remedy)
    }
  }
}

function* fileFindings(file: ModelFile): Generator<Finding> {
  const path = pathOnRhcos(file.path)
  if (imageDirectoryAt(path)) {
    const message = `${file.path} is a directory on RHCOS, so the daemon cannot write a file in its place`
    yield breaksNode(originOf(file, 'path'), message, "Add the file's own name to the path.")
    return
  }
  const bytes = bytesOf(file)
  if (bytes) yield* contentFindings(file.path, bytes, knownFileAt(path), originOf(file, 'contents', 'source'))
  const directory = dropInDirectoryAt(posix.dirname(path))
  if (directory && !path.endsWith(directory.ending) && !NOT_A_DROP_IN.test(path)) {
    const message = `${file.path} is ignored, since only files that end in ${directory.ending} are read there`
    yield likelyMistake(originOf(file, 'path'), message, directory.hint ?? `End its name with ${directory.ending}.`)
  }
}

/** As `systemd-escape --path` writes it. */
function escapedPath(path: string): string {
  const inHex = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '\\x$&')
  return cleanPath(path).slice(1).replace(NEEDS_ESCAPE, inHex).replaceAll('/', '-') || '-'
}

/** Each unit with its drop-ins, whether it is given as a unit or as a file. */
export function* unitTextsIn({ systemd, storage }: Model): Generator<{ name: string; text: string; place: Place }> {
  for (const unit of systemd?.units ?? [])
    if (!unit.mask) yield { name: unit.name, text: textOf(unit), place: originOf(unit, 'name') }
  for (const file of storage?.files ?? []) {
    const { dir, base: name } = posix.parse(file.path)
    if (dir === UNIT_DIRECTORY) yield { name, text: bytesOf(file)?.toString() ?? '', place: originOf(file, 'path') }
  }
}

export const textOf = (unit: Unit3): string =>
  [unit, ...(unit.dropins ?? [])].map(({ contents }) => contents).join('\n')

export function* mountUnitsIn(model: Model): Generator<{ name: string; ending: string; where: string; place: Place }> {
  for (const { name, text, place } of unitTextsIn(model)) {
    const ending = NAMED_BY_PATH.exec(name)?.[0]
    const where = [...text.matchAll(WHERE)].at(-1)?.[1]?.trim() ?? ''
    if (ending && PLAIN_PATH.test(where)) yield { name, ending, where, place }
  }
}

function* mountUnitFindings(model: Model): Generator<Finding> {
  for (const { name, ending, where, place } of mountUnitsIn(model)) {
    if (name === escapedPath(where) + ending) continue
    const message = `systemd refuses ${name}, since its name does not match Where=${where}`
    yield breaksNode(place, message, `Name it ${escapedPath(where)}${ending}.`)
  }
}

export function* credentialFindings({ passwd }: Model): Generator<Finding> {
  for (const user of passwd?.users ?? []) {
    const isBad = (key: string): boolean =>
      key.split('\n').some((line) => !BLANK_OR_COMMENT.test(line) && !SSH_KEY.test(line))
    const index = user.sshAuthorizedKeys?.findIndex(isBad) ?? -1
    if (index >= 0) {
      const message = `a key of user ${user.name} is no public key with its key type, so sshd ignores it`
      const remedy = 'Give the whole line of the .pub file, such as ssh-ed25519 AAAA....'
      yield likelyMistake(originOf(user, 'sshAuthorizedKeys', index), message, remedy)
    }
    if (!HASH_OR_LOCKED.test(user.passwordHash ?? '')) {
      const message = `the password of user ${user.name} is no hash, so the login fails, and anyone who reads the config has it`
      yield likelyMistake(originOf(user, 'passwordHash'), message, 'Give the output of: openssl passwd -6')
    }
  }
}

export function* deviceFindings({ storage }: Model): Generator<Finding> {
  for (const volume of storage?.luks ?? []) {
    if (!ROOT_PARTITION.test(volume.device ?? '') || volume.wipeVolume) continue
    const message = 'the root partition holds a filesystem, so Ignition does not encrypt it, and the boot ends'
    yield breaksNode(
      originOf(volume),
      message,
      'Add wipeVolume: true, which erases the partition at the first boot, and a filesystem with the label root on the volume, into which the OS is copied back.',
    )
  }
  const partitionLabels = storage?.disks?.flatMap(({ partitions = [] }) => partitions.map(({ label }) => label)) ?? []
  for (const filesystem of storage?.filesystems ?? []) {
    const { device, label = '', wipeFilesystem } = filesystem
    // A filesystem that is reused may well have its label already.
    const isNew = wipeFilesystem || partitionLabels.includes(label)
    if (device !== `/dev/disk/by-label/${label}` || !isNew || IMAGE_LABELS.includes(label)) continue
    const message = `${device} exists only once this filesystem is made, so on a blank disk Ignition waits for it in vain`
    yield likelyMistake(originOf(filesystem, 'device'), message, 'Name its partition, under /dev/disk/by-partlabel/.')
  }
}

/** `spec` is that of the Ignition that reads the config. */
export function* authorityFindings(model: Model, spec: string): Generator<Finding> {
  for (const entry of model.ignition.security?.tls?.certificateAuthorities ?? []) {
    const bytes = isDataUrl(entry.source) ? decodedBytes([entry]).value : undefined
    if (!bytes) continue
    const place = originOf(entry, 'source')
    const remedy = 'Give the base64 of a whole PEM file, with no empty line at its end.'
    if (isUsableAuthority(bytes, spec)) yield* expiryFindings('this entry', certificatesIn(bytes), place)
    else yield breaksNode(place, `${NOT_PEM}, so the boot ends`, remedy)
  }
}

/** Only the name is shown, since a value may be secret. */
function* kernelArgumentMistakes(list: string[] = [], place: Place): Generator<Finding> {
  for (const [index, argument] of list.entries()) {
    if (argument.split('"').length % 2 === 1) continue
    const name = /^[\w.-]+(?==)/.exec(argument)?.[0]
    const message = `${name ? `the kernel argument ${name}` : 'a kernel argument'} has a quote that is not closed, which swallows the later ones`
    yield likelyMistake(below(place, index), message, 'Close the quote.')
  }
}

export const lintEntries = ({ value, place }: Manifest<MachineConfig>, model: Model): Finding[] => [
  ...areaFindings(model),
  ...(model.storage?.files ?? []).flatMap((file) => [...fileFindings(file)]),
  ...mountUnitFindings(model),
  ...credentialFindings(model),
  ...deviceFindings(model),
  ...authorityFindings(model, DAEMON_SPEC),
  ...kernelArgumentMistakes(value?.spec?.kernelArguments, below(place, 'spec', 'kernelArguments')),
  ...kernelArgumentMistakes(
    model.kernelArguments?.shouldExist,
    below(place, 'spec', 'config', 'kernelArguments', 'shouldExist'),
  ),
]

/** Most of a rendered config is the operator's own. The rest is judged in full where it was written. */
export const lintRendered = (model: Model): Finding[] =>
  [...areaFindings(model), ...deviceFindings(model)].filter((found) => isError(asErrorIfMistake(found)))
