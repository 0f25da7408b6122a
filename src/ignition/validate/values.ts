import type { Place } from '../../core/finding.js'
import type { TranslationContext } from '../context.js'
import { cleanPath } from '../paths.js'

/** Linux takes no longer path, so the boot would fail. It also bounds the work on a path's ancestors. */
export const LONGEST_PATH = 4095

export type PathCheck = (path: string | undefined, place: Place, context: TranslationContext) => void

/** What spec 2 asks of a path. */
export const checkAbsolutePath: PathCheck = (path, place, context) => {
  if (!path) context.invalid(place, 'is missing', 'Give an absolute path.')
  else if (!path.startsWith('/')) context.invalid(place, 'must be an absolute path', 'Start it with /.')
  else checkLength(path, LONGEST_PATH, place, context)
}

/** What spec 3 asks of a path. */
export const checkCleanPath: PathCheck = (path, place, context) => {
  if (path?.startsWith('/') && cleanPath(path) !== path) {
    context.invalid(place, 'must be a clean path', 'Remove doubled and trailing slashes, . and .. from it.')
  } else {
    checkAbsolutePath(path, place, context)
  }
}

export function checkLength(text: string | undefined, limit: number, place: Place, context: TranslationContext): void {
  if (text && Buffer.byteLength(text) > limit) context.invalid(place, `is longer than ${limit} bytes`, 'Shorten it.')
}

export function checkChoice(value: string, choices: string[], place: Place, context: TranslationContext): void {
  if (!choices.includes(value)) context.invalid(place, `must be one of ${choices.join(', ')}`)
}

const URL_PARTS = /^(?<scheme>[a-z][a-z\d+.-]*):(?:\/\/(?<authority>[^/?#]*))?(?<path>\/[^?]*)?/i
const CONTROL_CHARACTER = /[^ -~\u0080-\uffff]/
const BROKEN_ESCAPE = /%(?![\da-f]{2})/i
/** In a host, only `%` itself and bytes beyond ASCII may be escaped. */
const ESCAPED_ASCII = /%(?!25)[0-7]/
const HOST_AND_PORT = /^(\[[^\]]*\]|[^ \\^`{|}:[]*)(:\d*)?$/

/** The scheme of a URL that Go's parser accepts. Node's parser forgives more. */
export function schemeOf(url: string): string | undefined {
  const { scheme, authority = '', path = '' } = URL_PARTS.exec(url)?.groups ?? {}
  const host = authority.slice(authority.lastIndexOf('@') + 1)
  if (CONTROL_CHARACTER.test(url) || BROKEN_ESCAPE.test(authority + path)) return undefined
  if (ESCAPED_ASCII.test(host) || !HOST_AND_PORT.test(host)) return undefined
  return scheme?.toLowerCase()
}

export function isHttp(url: string | undefined): boolean {
  const scheme = schemeOf(url ?? '')
  return scheme === 'http' || scheme === 'https'
}

/** The items whose key an earlier item has. */
export function repeatsIn<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[] {
  const firstByKey = new Map(items.toReversed().map((item) => [keyOf(item), item]))
  return items.filter((item) => firstByKey.get(keyOf(item)) !== item)
}
