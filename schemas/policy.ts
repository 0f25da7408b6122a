import semver from 'semver'
import * as z from 'zod'
import { READABLE_SPECS, SPECS } from './spec.js'

export const DURATION_PATTERN = /^(\d{1,6})([smhd])$/

const DURATION = 'must be a whole number above 0 and a unit (s, m, h or d), such as 30d'
const duration = z.string(DURATION).refine((text) => DURATION_PATTERN.test(text) && Number.parseInt(text) > 0, DURATION)

const RANGE = 'must be a range of specs in quotes, such as "2.x" or "~3.2"'
const range = z
  .string(RANGE)
  .refine((text) => text.trim() !== '' && semver.validRange(text) !== null, { message: RANGE, abort: true })
const rangeOf = (specs: readonly string[]): typeof range =>
  range.refine((text) => specs.some((spec) => semver.satisfies(spec, text)), `matches none of ${specs.join(', ')}`)

// Unquoted, YAML reads 4.20 as the number 4.2.
const RELEASE = 'must be a release in quotes, such as "4.22"'
const MINOR_RELEASE = /^\d+\.\d+(\.0)?$/
const release = z.string(RELEASE).regex(MINOR_RELEASE, RELEASE)

const retirement = z
  .strictObject({
    serving: rangeOf(SPECS).optional(),
    machineConfigs: rangeOf(READABLE_SPECS).optional(),
    in: release.optional(),
  })
  .refine(
    (entry) => entry.serving !== undefined || entry.machineConfigs !== undefined,
    'needs serving or machineConfigs',
  )

const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])

export const policy = z.strictObject({
  quietFor: duration.default('30d'),
  retire: listOf(retirement),
  requires: listOf(z.strictObject({ name: z.string().min(1), pool: z.string().min(1), specs: range })),
  holdLimit: duration.default('24h'),
  /** Without it, the limit is that of each upgrade's target release. */
  maxKubeletSkew: z.int().min(1).optional(),
})

export type Policy = z.output<typeof policy>
export type Requirement = Policy['requires'][number]

export const NO_POLICY: Policy = policy.parse({})
