import { VERSION } from './version.js'

const DIFF_PRODUCT = 'machine-config-server-diff/'

/** What `diff` sends as its User-Agent. */
export const DIFF_AGENT = `${DIFF_PRODUCT}${VERSION}`

/** A request from any release of `diff` is an admin looking. It never counts as use, and raises no alert. */
export const isDiffAgent = (agent: string): boolean => agent.startsWith(DIFF_PRODUCT)

export const isIgnitionAgent = (agent: string): boolean => agent.startsWith('Ignition/')
