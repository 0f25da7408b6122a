import * as z from 'zod'
import { SPECS } from './spec.js'

/** The version of the stored format. A later release must still open every earlier one. */
export const MACHINE_TABLE_FORMAT = 1

/** A request for a config, with the repeats that got the same answer. */
const fetch = z.object({
  /** Of the last repeat, in milliseconds. */
  time: z.number(),
  firstTime: z.number(),
  attempts: z.int().min(1),
  address: z.string(),
  agent: z.string(),
  /** Empty if the client refused the serving certificate, and so asked for nothing. */
  pool: z.string(),
  /** A digest of the URL's parameters, which may hold a token. */
  query: z.string().optional(),
  /** The host's name, or the name or MAC address that was asked for if there is no such host. */
  host: z.string().optional(),
  /** Those in the URL, and those of the host config. */
  macs: z.array(z.string()).optional(),
  spec: z.enum(SPECS).optional(),
  /** The name of the rendered config. */
  config: z.string().optional(),
  /**
   * `waiting` is a 5xx, which Ignition retries. `refused` is any other error, and `cut` a download that was cut short:
   * both end the boot. `requested` is a line of the stock server's log, after which it logged no failure.
   */
  outcome: z.enum(['served', 'cut', 'waiting', 'refused', 'requested']),
  code: z.string().optional(),
  cause: z.string().optional(),
  remedy: z.string().optional(),
  /** The Node that the machine became. */
  node: z.string().optional(),
})

export const machineTable = z.object({
  version: z.literal(MACHINE_TABLE_FORMAT),
  /** How many machines have been forgotten for lack of room. */
  dropped: z.int().min(0),
  fetches: z.array(fetch),
})

export type Fetch = z.infer<typeof fetch>
export type Outcome = Fetch['outcome']
export type StoredMachines = Omit<z.infer<typeof machineTable>, 'version'>
