import { Option } from 'commander'
import { UserError } from '../core/errors.js'
import { some } from '../core/wording.js'
import type { HostQuery } from '../render/hosts/hosts.js'
import type { Renderer } from '../render/renderer.js'

export const hostOption = (): Option =>
  new Option('--host <name>', "add this host's config, named by its label or by one of its MAC addresses")

/** The query for --host. A server ignores a host while there are no host configs, but here it must exist. */
export function requireHost({ current: { hosts } }: Renderer, given: string | undefined): HostQuery | undefined {
  if (given === undefined) return undefined
  const query = hosts.names.includes(given) ? { name: given } : { mac: given }
  const found = hosts.find(query)
  const isUnknown = found.ok ? found.value === undefined : found.code === 'unknown-host'
  if (!isUnknown) return query

  const known = hosts.names.length > 0 ? `the hosts are: ${some(hosts.names)}` : 'there are no host configs'
  throw new UserError(`there is no host ${given}; ${known}`)
}
