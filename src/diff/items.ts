// A config as the things that it puts on a machine, so that two ways to write one machine compare as equal.
import { isDeepStrictEqual } from 'node:util'
import type { Resource } from '../../schemas/ignition-shared.js'
import type { Config3, File3, Unit3 } from '../../schemas/ignition3.js'
import { valueOrThrow } from '../core/errors.js'
import { DIRECTORY_MODE, FILE_MODE, octal } from '../ignition/config.js'
import { encodeDataUrl, isDataUrl } from '../ignition/inline.js'
import { ancestors } from '../ignition/paths.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { decodedBytes } from '../machineconfig/translate.js'
import { dottedFields, type Fields } from './fields.js'

/** One file, unit, user, disk or group of settings. Its kind and name identify it. */
export interface Item {
  kind: string
  name: string
  fields: Fields
  /** Its inline contents. They are decoded only to be compared, since gzip can make them a thousand times as large. */
  pieces?: Resource[]
  /** Only the owner can read it, by its own mode or that of a directory above it. */
  isPrivate?: boolean
}

type Storage = NonNullable<Config3['storage']>
type Owner = File3['user']

interface Attributes {
  mode?: string
  user?: string
  group?: string
}

const KEPT: Attributes = {}
const NEW_LINK: Attributes = { user: 'root', group: 'root' }
const NEW_FILE: Attributes = { ...NEW_LINK, mode: octal(FILE_MODE) }
const NEW_DIRECTORY: Attributes = { ...NEW_LINK, mode: octal(DIRECTORY_MODE) }

const READABLE_BY_OTHERS = 0o044
const SEARCHABLE_BY_OTHERS = 0o011
const DROP_IN_PATH = /^\/etc\/systemd\/system\/([^/]+\.d\/[^/]+\.conf)$/

const item = (kind: string, name: string, settings: object): Item => ({ kind, name, fields: dottedFields(settings) })

function ownerName(owner: Owner): string | undefined {
  if (owner?.name) return owner.name
  return owner?.id === 0 ? 'root' : owner?.id?.toString()
}

const modeText = (mode: number | undefined): string | undefined => (mode === undefined ? undefined : octal(mode))

/** An entry that is written anew gets the defaults. One that may already exist keeps what the config leaves unset. */
function attributesOf(entry: { user?: Owner; group?: Owner; mode?: number }, defaults: Attributes): Attributes {
  return {
    mode: modeText(entry.mode) ?? defaults.mode,
    user: ownerName(entry.user) ?? defaults.user,
    group: ownerName(entry.group) ?? defaults.group,
  }
}

export const contentsOf = (item: Item | undefined): Buffer => valueOrThrow(decodedBytes(item?.pieces ?? []))

export const piecesOf = (text: string): Resource[] => [{ source: encodeDataUrl(text) }]

/** A remote piece is described, with the number of inline bytes that come before it. */
function remotePieces(pieces: Resource[]): object[] {
  const isInline = ({ source }: Resource): boolean => isDataUrl(source)
  return pieces.flatMap((piece, index) => {
    if (isInline(piece)) return []
    const before = valueOrThrow(decodedBytes(pieces.slice(0, index).filter(isInline)))
    return [{ ...piece, afterBytes: before.length || undefined }]
  })
}

/** Whether only its owner can read a file, by its own mode or that of a directory above it. */
export function privacyTest(directories: { path: string; mode?: number }[]): (path: string, mode?: number) => boolean {
  const closed = directories.filter(({ mode = DIRECTORY_MODE }) => (mode & SEARCHABLE_BY_OTHERS) === 0)
  const paths = new Set(closed.map(({ path }) => path))
  return (path, mode = FILE_MODE) =>
    (mode & READABLE_BY_OTHERS) === 0 || ancestors(path).some((above) => paths.has(above))
}

function fileItem(file: File3, isPrivate: boolean): Item {
  const { path, contents: first, append = [], ...settings } = file
  const hasSource = first?.source !== undefined
  const pieces = hasSource ? [first, ...append] : append
  const attributes = attributesOf(file, hasSource ? NEW_FILE : KEPT)

  return {
    ...item('file', path, {
      ...settings,
      ...attributes,
      keepsExistingContents: !hasSource,
      remote: remotePieces(pieces),
    }),
    pieces: pieces.filter(({ source }) => isDataUrl(source)),
    isPrivate,
  }
}

const dropInItem = (name: string, contents: string): Item => ({
  ...item('drop-in', name, {}),
  pieces: piecesOf(contents),
})

/** Spec 2 skips an empty drop-in, so translation writes one as a file. */
function asDropInIfEmpty(file: Item): Item {
  const name = DROP_IN_PATH.exec(file.name)?.[1]
  const isPlain = isDeepStrictEqual(file.fields, dottedFields({ ...NEW_FILE, overwrite: true }))
  return name && isPlain && contentsOf(file).length === 0 ? dropInItem(name, '') : file
}

function unitItems({ name, contents, dropins = [], ...settings }: Unit3): Item[] {
  const unit = { ...item('unit', name, settings), pieces: contents ? piecesOf(contents) : undefined }
  const changesNothing = unit.fields.size === 0 && !unit.pieces
  const dropIns = dropins.flatMap((dropIn) =>
    dropIn.contents === undefined ? [] : [dropInItem(`${name}.d/${dropIn.name}`, dropIn.contents)],
  )
  return changesNothing ? dropIns : [unit, ...dropIns]
}

/** Partitions are created in order: one without a number is known by its position, and one without a start takes what is left. */
export function diskItems(disks: NonNullable<Storage['disks']>): Item[] {
  return disks.flatMap(({ device, partitions = [], ...settings }) => {
    const names = partitions.map(({ number }, index) => (number ? `number ${number}` : `entry ${index + 1}`))
    const items = partitions.map(({ number: _number, ...partition }, index) => {
      const isPlaced = partition.startMiB || fieldsOf(partition).start || partition.shouldExist === false
      const createdAfter = isPlaced ? undefined : names.slice(0, index)
      return item('partition', `${device} ${names[index]}`, { ...partition, createdAfter })
    })
    return [item('disk', device, settings), ...items]
  })
}

/** An account without an ID gets the next free one, so the order counts. The image has `core` and `root`. */
function accountItems(kind: string, accounts: { name: string; uid?: number; gid?: number }[] = []): Item[] {
  const created = accounts.map(({ name }) => name).filter((name) => name !== 'core' && name !== 'root')
  const previous = new Map(created.map((name, index) => [name, created[index - 1]]))
  return accounts.map(({ name, ...settings }) => {
    const hasId = (settings.uid ?? settings.gid) !== undefined
    return item(kind, name, { ...settings, createdAfter: hasId ? undefined : previous.get(name) })
  })
}

function storageItems(storage: Storage): Item[] {
  const { files = [], directories = [], links = [], raid = [], luks = [], filesystems = [] } = storage
  const isPrivate = privacyTest(directories)
  return [
    ...raid.map(({ name, ...settings }) => item('RAID array', name, settings)),
    ...luks.map(({ name, ...settings }) => item('LUKS volume', name, settings)),
    ...filesystems.map(({ device, ...settings }) => item('filesystem', device, settings)),
    ...directories.map(({ path, ...settings }) =>
      item('directory', path, { ...settings, ...attributesOf(settings, settings.overwrite ? NEW_DIRECTORY : KEPT) }),
    ),
    ...files.map((file) => asDropInIfEmpty(fileItem(file, isPrivate(file.path, file.mode)))),
    ...links.map(({ path, ...settings }) => item('link', path, { ...settings, ...attributesOf(settings, NEW_LINK) })),
  ]
}

/** Everything but the disks. */
export function machineItems(config: Config3): Item[] {
  // Whatever section is not named here is compared as it is, so that none can be overlooked.
  const { ignition, storage = {}, systemd, passwd, ...otherSections } = config
  const certificateAuthorities = ignition.security?.tls?.certificateAuthorities?.map((authority) =>
    isDataUrl(authority.source) ? { source: encodeDataUrl(valueOrThrow(decodedBytes([authority]))) } : authority,
  )
  const security = { ...ignition.security, tls: { certificateAuthorities } }
  return [
    item('settings', 'of Ignition', { ...ignition, version: undefined, security, ...otherSections }),
    ...storageItems(storage),
    ...(systemd?.units ?? []).flatMap(unitItems),
    ...accountItems('user', passwd?.users),
    ...accountItems('group', passwd?.groups),
  ]
}
