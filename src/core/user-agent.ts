import { VERSION } from './version.js'

const DIFF_PRODUCT = 'machine-config-server-diff/'
const IGNITION_2_0 = /^Ignition\/v?2\.0\.[01](?![\d.])/

/** What `diff` sends as its User-Agent. */
export const DIFF_AGENT = `${DIFF_PRODUCT}${VERSION}`

/** A request from any release of `diff` is an admin looking. It never counts as use, and raises no alert. */
export const isDiffAgent = (agent: string): boolean => agent.startsWith(DIFF_PRODUCT)

export const isIgnitionAgent = (agent: string): boolean => agent.startsWith('Ignition/')

/** Ignition 2.0.0 and 2.0.1 send the Accept header of spec 2.2 by mistake, and read only spec 3.0. */
export const readsOnlySpec3 = (agent: string): boolean => IGNITION_2_0.test(agent)
