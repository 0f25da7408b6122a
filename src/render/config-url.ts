import { parseMacAddress } from './mac-address.js'

/** The admin may paste the URL of a config in place of the server's. */
const CONFIG_PATH_OR_SLASHES = /(?:\/config(?:\/([^/]*))?)?\/*$/

/** The pool in a URL such as `https://api-int.example.com:22623/config/worker`. */
export const poolInUrl = (url: URL): string | undefined => CONFIG_PATH_OR_SLASHES.exec(url.pathname)?.[1] || undefined

/** `host` is a host's name, or one of its MAC addresses. */
export function configUrl(server: URL, pool: string, host: string | undefined): URL {
  const url = new URL(server)
  url.pathname = `${server.pathname.replace(CONFIG_PATH_OR_SLASHES, '')}/config/${pool}`
  if (host !== undefined) url.searchParams.set(parseMacAddress(host) ? 'mac' : 'host', host)
  return url
}
