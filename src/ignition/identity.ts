import { isObject } from '../core/json.js'

// How spec 3 tells the entries of a list apart. Merging joins entries with one identity; validation rejects repeats.

const JOINED_AS_THEY_ARE = new Set(['append', 'options', 'mountOptions'])
const IDENTIFIED_BY: Record<string, string> = {
  directories: 'path',
  files: 'path',
  links: 'path',
  disks: 'device',
  filesystems: 'device',
  merge: 'source',
  certificateAuthorities: 'source',
  tang: 'url',
}
const SHARED = [
  ['directories', 'files', 'links'],
  ['shouldExist', 'shouldNotExist'],
]

export const hasIdentity = (list: string): boolean => !JOINED_AS_THEY_ARE.has(list)

/** The lists of one section, this one included, in which an identity may stand only once. */
export const sharedWith = (list: string): string[] => SHARED.find((lists) => lists.includes(list)) ?? [list]

export function identityOf(list: string, entry: unknown): unknown {
  if (!isObject(entry)) return entry
  return list === 'partitions' ? entry.number || entry.label : entry[IDENTIFIED_BY[list] ?? 'name']
}
