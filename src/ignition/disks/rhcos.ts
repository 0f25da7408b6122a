/** The links that rpm-ostree puts into every RHCOS and Fedora CoreOS root, where they lead to writable directories. */
const LINKS = new Map([
  ['/home', '/var/home'],
  ['/media', '/run/media'],
  ['/mnt', '/var/mnt'],
  ['/opt', '/var/opt'],
  ['/root', '/var/roothome'],
  ['/srv', '/var/srv'],
  ['/usr/local', '/var/usrlocal'],
])

/** Where a clean path to a directory leads on RHCOS: `/opt` is `/var/opt`. */
export function directoryOnRhcos(path: string): string {
  for (const [link, target] of LINKS) {
    if (path === link || path.startsWith(`${link}/`)) return target + path.slice(link.length)
  }
  return path
}

/**
 * Where Ignition writes an entry with this clean path on RHCOS: `/usr/local/bin/x` is `/var/usrlocal/bin/x`.
 * Ignition does not follow a link in the last segment, so `/opt` stays `/opt`.
 */
export const pathOnRhcos = (path: string): string => (LINKS.has(path) ? path : directoryOnRhcos(path))
