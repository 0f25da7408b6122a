// Our own version, and what a User-Agent tells of a client.
import { createRequire } from 'node:module'

export const VERSION: string = (createRequire(import.meta.url)('../../../package.json') as { version: string }).version

const OWN_COMMAND = /^machine-config-server-(diff|probe)\//
const IGNITION_2_0 = /^Ignition\/v?2\.0\.[01](?![\d.])/

export const DIFF_AGENT = `machine-config-server-diff/${VERSION}`
export const PROBE_AGENT = `machine-config-server-probe/${VERSION}`

/** A request from any release of `diff` or `probe` is an admin looking. It never counts as use, and raises no alert. */
export const isOwnCommand = (agent: string): boolean => OWN_COMMAND.test(agent)

export const isIgnitionAgent = (agent: string): boolean => agent.startsWith('Ignition/')

/** Ignition 2.0.0 and 2.0.1 send the Accept header of spec 2.2 by mistake, and read only spec 3.0. */
export const readsOnlySpec3 = (agent: string): boolean => IGNITION_2_0.test(agent)
