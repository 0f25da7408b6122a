import type { Server } from '../server/server.js'
import { table } from './output.js'

// What `serve` prints once it listens.

export interface Welcome {
  pools: string[]
  urls: Server['urls']
  needsToken: boolean
}

function addresses({ pools, urls: { insecure, secure, metrics } }: Welcome): string {
  const bases = [insecure, secure].filter((url) => url !== undefined)
  const rows = pools.flatMap((pool) => bases.map((base) => [pool, `${base}/config/${pool}`]))
  if (pools.length === 0) rows.push(['No pools yet:', 'add a MachineConfigPool to the directory.'])
  if (!secure) rows.push(['TLS', 'off without --cert and --key'])
  if (metrics) rows.push(['metrics', `${metrics}/metrics`], ['status', `${metrics}/status`])
  return table(rows)
}

function exampleRequest({ pools, urls: { insecure, secure }, needsToken }: Welcome): string {
  const pool = pools.includes('worker') ? 'worker' : (pools[0] ?? 'POOL')
  const words = ['curl']
  if (!insecure) words.push('--cacert CA_FILE')
  if (needsToken) words.push('-H "Authorization: Bearer $TOKEN"')
  words.push("-H 'Accept: application/vnd.coreos.ignition+json; version=3.4.0'")
  words.push(`'${insecure ?? secure}/config/${pool}?pretty'`)
  return words.join(' ')
}

export const welcomeText = (welcome: Welcome): string => `${addresses(welcome)}\n\nTry:\n  ${exampleRequest(welcome)}\n`
