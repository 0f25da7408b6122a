import { Option } from 'commander'
import type { FsMap, TranslationOptions } from '../ignition/context.js'
import { asPair, invalid } from './flags.js'

// The flags of every command that translates.

export interface TranslationFlags {
  fsMap?: FsMap
  assumeBlankDisks?: boolean
}

function addToFsMap(text: string, previous: FsMap = new Map()): FsMap {
  const [name, path] = asPair(text, 'NAME=PATH')
  if (!path.startsWith('/')) invalid('The path must be absolute.')
  if (previous.has(name) && previous.get(name) !== path) invalid(`${name} already has another path.`)
  return new Map([...previous, [name, path]])
}

export const translationFlags = (): Option[] => [
  new Option('--fs-map <name=path>', 'the mount path of a spec 2 filesystem (repeatable)').argParser(addToFsMap),
  new Option('--assume-blank-disks', 'accept, with a note, a translation that could destroy data on a used disk'),
]

export const translationOptionsOf = ({
  fsMap = new Map(),
  assumeBlankDisks,
}: TranslationFlags): TranslationOptions => ({ fsMap, assumeBlankDisks })
