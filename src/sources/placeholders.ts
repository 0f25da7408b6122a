// Files that stand where a manifest should be, and hold none. Serving without them would leave out a piece of a node.
import { decodeText } from '../documents/text.js'
import { LINK_AS_TEXT } from '../files/listing.js'

export interface Placeholder {
  what: string
  remedy: string
}

const LARGEST_PLACEHOLDER = 8192
const BLANK = /^(\s|---|\.\.\.)*$/
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\//
/** Without support for links, Git writes a link as a file that holds its target. */
const PATH_ALONE = /^(?!.*(: |:$|[#{[]))(?=.*(\/|\.(ya?ml|json)$)).{1,4096}$/i

/** A file that holds only comments is no placeholder, since someone has turned it off on purpose. */
export function placeholderIn(bytes: Buffer): Placeholder | undefined {
  const text = bytes.length <= LARGEST_PLACEHOLDER ? decodeText(bytes) : undefined
  if (text === undefined) return undefined
  if (BLANK.test(text)) {
    return { what: 'is empty', remedy: 'Finish writing it. If it is meant to hold nothing, write a comment in it.' }
  }
  if (LFS_POINTER.test(text)) {
    return { what: 'is a Git LFS pointer, and not the file itself', remedy: 'Fetch the file with: git lfs pull' }
  }
  return PATH_ALONE.test(text.trim()) ? LINK_AS_TEXT : undefined
}
