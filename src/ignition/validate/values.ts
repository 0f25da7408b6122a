import type { Place } from '../../core/finding.js'
import type { TranslationContext } from '../context.js'
import { cleanPath } from '../paths.js'

/** Linux takes no longer path, so the boot would fail. It also bounds the work on a path's ancestors. */
export const LONGEST_PATH = 4095

/** Spec 3 wants a path clean as well as absolute. */
export function checkPath(path: string | undefined, clean: boolean, place: Place, context: TranslationContext): void {
  if (!path) context.invalid(place, 'is missing', 'Give an absolute path.')
  else if (!path.startsWith('/')) context.invalid(place, 'must be an absolute path', 'Start it with /.')
  else if (clean && cleanPath(path) !== path)
    context.invalid(place, 'must be a clean path', 'Remove doubled and trailing slashes, . and .. from it.')
  else checkLength(path, LONGEST_PATH, place, context)
}

export function checkLength(
  text: string | undefined,
  limit: number | undefined,
  place: Place,
  context: TranslationContext,
): void {
  if (text && limit !== undefined && Buffer.byteLength(text) > limit)
    context.invalid(place, `is longer than ${limit} bytes`, 'Shorten it.')
}

export function checkChoice(
  value: string | undefined,
  choices: string[],
  place: Place,
  context: TranslationContext,
): void {
  if (!choices.includes(value ?? '')) context.invalid(place, `must be one of ${choices.filter(Boolean).join(', ')}`)
}

/** The scheme of a URL that Go's parser accepts. Node's parser forgives more. */
export function schemeOf(url: string): string | undefined {
  const [, scheme, authority, path = ''] = /^([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?(\/[^?]*)?/i.exec(url) ?? []
  const host = authority?.slice(authority.lastIndexOf('@') + 1) ?? ''
  const malformed =
    /[^ -~\u0080-\uffff]/.test(url) ||
    /%(?![\da-f]{2})/i.test(`${authority}${path}`) ||
    /%(?!25)[0-7]/.test(host) ||
    !/^(\[[^\]]*\]|[^ \\^`{|}:[]*)(:\d*)?$/.test(host)
  return malformed ? undefined : scheme?.toLowerCase()
}

export const isHttp = (url: string | undefined): boolean => /^https?$/.test(schemeOf(url ?? '') ?? '')
