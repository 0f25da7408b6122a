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

/** How far the log of one stock pod has been counted. */
const logProgress = z.object({
  lines: z.int().min(0),
  /** The last line counted: its timestamp as the log has it, and how many lines in a row had that timestamp. */
  mark: z.object({ time: z.string(), repeat: z.int().min(1) }).optional(),
  /** The timestamp of that line, in place of `mark` while a rotation has left the log empty. */
  rotatedAfter: z.string().optional(),
  /** The time of the first line that was read. */
  began: time.optional(),
  /** The end of the last stretch that could not be read, as after a rotation. */
  gapUntil: time.optional(),
  /** Whether the log was followed until its pod stopped. */
  ended: z.boolean(),
})

const stockLog = z.object({
  uid: z.string(),
  pod: z.string(),
  node: z.string(),
  /** Whether other pods may have come and gone unseen before this one. */
  followsGap: z.boolean(),
  /** When the pod was found to be gone. */
  goneAt: time.optional(),
  progress: logProgress,
})

/** What `watchedSince` is worked out from in a cluster. */
const stockWatch = z.object({
  /** When a server last saw every stock pod and its log. */
  completeAt: time.optional(),
  /** Requests until then may be missing for a reason that `logs` does not show. */
  lostUntil: time.optional(),
  /** The record's `watchedSince` as it was worked out. If they differ, another writer has set it. */
  watchedSince: time,
  logs: z.array(stockLog),
})

/** The fields that release 1.0 does not know. */
export const usageDetails = z.object({
  /** Requests that named a spec and got no config. */
  refused: z.array(usageEntry).optional(),
  stock: stockWatch.optional(),
})

export const usageRecord = z.object({
  version: z.literal(USAGE_FORMAT),
  watchedSince: time,
  watchedUntil: time,
  /** The specs that went off by release, and the digest of the policy under which they did. */
  retired: z.object({ policy: z.string(), specs: z.array(z.enum(SPECS)) }),
  entries: z.array(usageEntry),
  ...usageDetails.shape,
})

export type UsageEntry = z.infer<typeof usageEntry>
export type LogProgress = z.infer<typeof logProgress>
export type LogMark = NonNullable<LogProgress['mark']>
export type StoredLog = z.infer<typeof stockLog>
export type UsageRecord = z.infer<typeof usageRecord>
export type Retired = UsageRecord['retired']
