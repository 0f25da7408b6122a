import { constants, lstatSync, readlinkSync, type Stats } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { inSlices } from '../core/tasks.js'

// Who is still writing, according to /proc. A process that ends meanwhile, or that is closed to us, is passed over.

const PROCESS_ID = /^\d+$/

export const inodeOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`

async function descriptorsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => [])
  return names.map((name) => `${folder}/${name}`)
}

/** The mode of the link shows how the file was opened. Sockets and pipes have no path. */
function writesToPath(descriptor: string): boolean {
  try {
    return readlinkSync(descriptor).startsWith('/') && (lstatSync(descriptor).mode & constants.S_IWUSR) !== 0
  } catch {
    return false
  }
}

/** Inodes, and not paths, since a writer may know a file by another name. */
export async function inodesOpenForWriting(): Promise<Set<string>> {
  const processes = (await readdir('/proc').catch(() => [])).filter((name) => PROCESS_ID.test(name))
  const descriptors: string[][] = []
  for (const id of processes) descriptors.push(await descriptorsIn(`/proc/${id}/fd`))

  const files: Promise<Stats | undefined>[] = []
  await inSlices(descriptors.flat(), (descriptor) => {
    if (writesToPath(descriptor)) files.push(stat(descriptor).catch(() => undefined))
  })
  return new Set((await Promise.all(files)).filter((stats) => stats !== undefined).map(inodeOf))
}
