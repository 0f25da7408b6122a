import * as z from 'zod'
import { SPECS } from './spec.js'

/** The version of the stored format. A later release must still open every earlier one. */
export const USAGE_FORMAT = 1

const time = z.iso.datetime({ precision: 3 })

const usageEntry = z.object({
  pool: z.string(),
  spec: z.enum(SPECS),
  /** Whether the Accept header named the spec. Only those requests count as use. */
  named: z.boolean(),
  first: time,
  last: time,
  count: z.int().min(0),
  clients: z.array(z.object({ address: z.string(), agent: z.string(), last: time })),
})

export const usageRecord = z.object({
  version: z.literal(USAGE_FORMAT),
  watchedSince: time,
  watchedUntil: time,
  /** The specs that went off by release, and the digest of the policy under which they did. */
  retired: z.object({ policy: z.string(), specs: z.array(z.enum(SPECS)) }),
  entries: z.array(usageEntry),
})

export type UsageEntry = z.infer<typeof usageEntry>
export type UsageRecord = z.infer<typeof usageRecord>
export type Retired = UsageRecord['retired']
