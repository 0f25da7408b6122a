import { posix } from 'node:path'

export const UNIT_DIRECTORY = '/etc/systemd/system'
export const NETWORK_DIRECTORY = '/etc/systemd/network'

/** An empty, `.` or `..` segment. */
const UNCLEAN_SEGMENT = /\/\.{0,2}(\/|$)/

/** Joins path segments into one absolute path without `.`, `..`, or doubled and trailing slashes. */
export function cleanPath(...segments: string[]): string {
  const path = segments.join('/')
  // Nearly every path is clean already, and this test is many times quicker than resolving it.
  return path.startsWith('/') && !UNCLEAN_SEGMENT.test(path) ? path : posix.resolve('/', path)
}

/** The directories above a clean path, nearest first and without the root. */
export function ancestors(path: string): string[] {
  const found: string[] = []
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) found.push(path.slice(0, end))
  return found
}

/** The deepest of `mounts` that holds a path, comparing whole segments. */
export const mountOf = (path: string, mounts: { has: (path: string) => boolean }): string =>
  [path, ...ancestors(path)].find((directory) => mounts.has(directory)) ?? '/'

export const unitPath = (directory: string, unit: string, dropin?: string): string =>
  dropin === undefined ? cleanPath(directory, unit) : cleanPath(directory, `${unit}.d`, dropin)

interface Named {
  name: string
  contents?: string
}

export interface UnitFile {
  path: string
  contents: string
  /** The unit or drop-in. */
  holder: Named
}

/** The files of units and drop-ins that have contents, in the order that Ignition writes them. */
export function unitFilesOf(directory: string, units: (Named & { dropins?: Named[] })[] = []): UnitFile[] {
  const files: UnitFile[] = []
  const add = (path: string, holder: Named): void => {
    if (holder.contents) files.push({ path, contents: holder.contents, holder })
  }
  for (const unit of units) {
    for (const dropin of unit.dropins ?? []) add(unitPath(directory, unit.name, dropin.name), dropin)
    add(unitPath(directory, unit.name), unit)
  }
  return files
}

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
