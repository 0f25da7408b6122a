// What the name of a boot image tells of it.
import { isDeepStrictEqual } from 'node:util'
import semver from 'semver'
import type { Spec } from '../../schemas/spec.js'
import { isAtLeast, isSpec2, nameOf, type Release } from '../core/versions.js'
import { traitsOf } from '../machineconfig/releases.js'

export interface BootImage {
  name: string
  /** Both are undefined if the name holds no version. From 4.19 on, a name holds only that of RHEL. */
  openShift?: Release
  rhel?: Release
}

/** Such as 418.94.202501221327 or 9.6.20251023. Names on GCP have dashes for the dots. */
const RHCOS_VERSION = /(?:^|rhcos-)(\d{1,3})[-.](\d{1,3})[-.](20\d\d)\d{4}/g
const RHEL_DIGITS = /^[89]\d+$/

/** Every boot image that is named by its RHEL alone is of this release or a later one. */
const FIRST_NAMED_BY_RHEL = { openShift: { major: 4, minor: 19 }, rhel: { major: 9, minor: 6 } }

/** In 418 and 94, the first digit is the major. */
const fromDigits = (digits: string): Release => ({ major: Number(digits[0]), minor: Number(digits.slice(1)) })

type Versions = Omit<BootImage, 'name'>

function versionsOf([, first = '', second = '', year]: RegExpExecArray): Versions {
  const dotted = { major: Number(first), minor: Number(second) }
  // Azure's marketplace has versions such as 4.18.2025031114.
  if (first === '4' || first === '5') return { openShift: dotted }
  if (dotted.major < FIRST_NAMED_BY_RHEL.rhel.major) return {}
  if (dotted.major < 40) return { rhel: dotted }
  // In 2019, 410.8 was OpenShift 4.1. Later it could be that or 4.10.
  if (first === '410' && second === '8') return year === '2019' ? { openShift: { major: 4, minor: 1 } } : {}
  // Azure's 419.6 names only the minor of RHEL.
  return { openShift: fromDigits(first), ...(RHEL_DIGITS.test(second) && { rhel: fromDigits(second) }) }
}

/** A name that could mean two versions means none. */
export function versionsIn(name: string): Versions {
  const [versions = {}, ...others] = [...name.matchAll(RHCOS_VERSION)].map(versionsOf)
  return others.every((other) => isDeepStrictEqual(other, versions)) ? versions : {}
}

export const hasVersion = (image: BootImage | undefined): boolean => (image?.openShift ?? image?.rhel) !== undefined

export const versionOf = ({ openShift, rhel }: BootImage): string =>
  openShift ? `OpenShift ${nameOf(openShift)}` : `RHEL ${rhel && nameOf(rhel)}`

/** The newest spec that it is known to read. */
export const newestSpecOf = ({ openShift }: BootImage): Spec =>
  traitsOf(openShift ?? FIRST_NAMED_BY_RHEL.openShift).bootImageSpec

/** Undefined for a spec that an image beyond the table of releases may or may not read. */
export function readsSpec(image: BootImage, spec: string): boolean | undefined {
  const newest = newestSpecOf(image)
  if (isSpec2(spec) !== isSpec2(newest)) return false
  if (semver.lte(spec, newest)) return true
  const isLater = !image.openShift && image.rhel && !isAtLeast(FIRST_NAMED_BY_RHEL.rhel, image.rhel)
  return isLater ? undefined : false
}

/** The limit of this release's operator, in words, if the image is below it. */
export function limitAbove({ openShift, rhel }: BootImage, release: Release | undefined): string | undefined {
  const oldest = release && traitsOf(release).oldestBootImage
  if (!oldest) return undefined
  if (openShift) return isAtLeast(openShift, oldest.openShift) ? undefined : `OpenShift ${nameOf(oldest.openShift)}`
  return rhel && !isAtLeast(rhel, oldest.rhel) ? `RHEL ${nameOf(oldest.rhel)}` : undefined
}
