import * as z from 'zod'
import { SPECS } from './spec.js'

/** The version of the stored format. A later release must still open every earlier one. */
export const USAGE_FORMAT = 1

const time = z.iso.datetime({ precision: 3 })

/** Stands for a spec 2 that no server has, such as 2.1. */
export const UNSERVED_SPEC_2 = '2.x'

/** A stretch of time in which one server's requests were not seen. */
const blindSpell = z.object({ from: time, until: time })

const usageEntry = z.object({
  pool: z.string(),
  spec: z.enum([...SPECS, UNSERVED_SPEC_2]),
  /** Whether the Accept header named the spec. Only those requests count as use. */
  named: z.boolean(),
  first: time,
  last: time,
  count: z.int().min(0),
  clients: z.array(z.object({ address: z.string(), agent: z.string(), last: time })),
  /** For spec 2: at most so many clients are missing from the list. Records of release 1.2 and before lack it. */
  unlisted: z.int().min(0).optional(),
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
  /** When the log was last read to its end. */
  readUntil: time.optional(),
  /** The last restart that took the end of the log with it, as a reboot does. It counts only if a machine joined. */
  restartGap: blindSpell.optional(),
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

export const usageRecord = z.object({
  version: z.literal(USAGE_FORMAT),
  watchedSince: time,
  watchedUntil: time,
  /** The specs that went off by release, and the digest of the policy under which they did. */
  retired: z.object({ policy: z.string(), specs: z.array(z.enum(SPECS)) }),
  entries: z.array(usageEntry),
  /** Requests that named a spec and got no config. They are not use. */
  refused: z.array(usageEntry).optional(),
  stock: stockWatch.optional(),
  /** The servers that answer requests and share the record. Each removes itself with its last write. */
  servers: z.array(z.object({ id: z.string(), seenAt: time, askedAt: time.optional() })).optional(),
  /** From the last write of a server that did not remove itself, until that was noticed. */
  crash: blindSpell.optional(),
  /** The damaged record that this one replaced. */
  damaged: z.object({ at: time, keptAs: z.string() }).optional(),
})

export type UsageEntry = z.infer<typeof usageEntry>
export type LogProgress = z.infer<typeof logProgress>
export type LogMark = NonNullable<LogProgress['mark']>
export type StoredLog = z.infer<typeof stockLog>
export type UsageRecord = z.infer<typeof usageRecord>
export type Retired = UsageRecord['retired']
export type BlindSpell = z.infer<typeof blindSpell>
