import { readFile } from 'node:fs/promises'

export const CONNECTION_LIMITS = {
  headerBytes: 16 * 1024,
  connections: 8192,
  /** Pipelined requests that wait for their turn, on all connections of a port. */
  waitingRequests: 4096,
  /** For the PROXY header, for the TLS handshake, for the request, and between requests. */
  idleMs: 15_000,
  /** For a client that takes no more of its answer. */
  stallMs: 120_000,
}

export type ConnectionLimits = typeof CONNECTION_LIMITS

/** How many more connections the ports that share it may take. */
export interface Allowance {
  free: number
}

/** For Node itself, for reading the inputs, and for connections to the API server. */
const RESERVED_DESCRIPTORS = 128
/** The metrics port and the webhook each have their own share, so that a boot storm fails no probe. */
const SMALL_PORT_SHARE = 1 / 16
const OPEN_FILES_LIMIT = /^Max open files +(\d+)/m

/** Infinite where the system does not tell it. */
export async function descriptorLimit(): Promise<number> {
  const limits = await readFile('/proc/self/limits', 'utf8').catch(() => '')
  return Number(OPEN_FILES_LIMIT.exec(limits)?.[1] ?? Infinity)
}

/** Shares the file descriptors among the ports, and keeps enough back to read the inputs. */
export function shareDescriptors(limit: number): Record<'configs' | 'metrics' | 'admission', Allowance> {
  const forConnections = Math.max(limit - RESERVED_DESCRIPTORS, limit / 4)
  const share = (fraction: number): Allowance => ({ free: Math.ceil(forConnections * fraction) })
  return {
    configs: share(1 - 2 * SMALL_PORT_SHARE),
    metrics: share(SMALL_PORT_SHARE),
    admission: share(SMALL_PORT_SHARE),
  }
}
