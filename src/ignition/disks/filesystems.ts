import type { Filesystem2 } from '../../../schemas/ignition2.js'
import type { Filesystem3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf, withOrigin } from '../origin.js'
import { cleanPath } from '../paths.js'
import { mountPathOf } from './mount-table.js'

/** Where the initramfs has mounted the node's root when Ignition runs. */
const ROOT_MOUNT_PATH = '/sysroot'

/** In spec 2 a filesystem is named after its mount path or device, which no other has. */
export const filesystemName = (path: string): string => (path === '/' ? 'root' : path)

function noteOldSignatures(filesystem: Filesystem3, context: TranslationContext): void {
  // mkswap erases every signature itself.
  if (!filesystem.wipeFilesystem || filesystem.format === 'swap') return
  context.dependsOnImage(
    originOf(filesystem),
    'spec 3 erases all old signatures before it formats a device, and spec 2 leaves that to mkfs; ' +
      'exact unless the device held ZFS or was a RAID member',
    filesystem.device,
  )
}

function checkRoot(root: Filesystem2, context: TranslationContext): void {
  if (root.mount) {
    context.dependsOnImage(
      originOf(root),
      'files of the root filesystem go to the root; exact when this device is the one that the node boots from',
      root.mount.device,
    )
  } else if (cleanPath(root.path ?? '') !== ROOT_MOUNT_PATH) {
    context.refuse(originOf(root, 'path'), 'spec 3 cannot move the root filesystem', 'Remove this filesystem.')
  }
}

/** Gives nothing for a filesystem that has only a path: it is mounted already, and asks for nothing. */
export function upFilesystem(given: Filesystem2, path: string | undefined, context: TranslationContext): Filesystem3[] {
  if (given.name === 'root') checkRoot(given, context)
  if (!given.mount) return []

  const { create, ...mount } = given.mount
  const filesystem = {
    ...mount,
    ...(create && { wipeFilesystem: create.force, options: create.options }),
    device: cleanPath(mount.device),
    path,
  }
  if (create && !create.force) {
    context.dependsOnImage(
      originOf(create),
      'spec 3 reuses a matching filesystem where create fails; exact when the device is empty',
      filesystem.device,
    )
  }
  noteOldSignatures(filesystem, context)
  return [filesystem]
}

/** Gives nothing for a filesystem without a format, since spec 3 leaves that device alone. */
export function downFilesystem(filesystem: Filesystem3, context: TranslationContext): Filesystem2[] {
  if (!filesystem.format) return []
  noteOldSignatures(filesystem, context)
  const { path: _path, ...mount } = filesystem
  const name = filesystemName(mountPathOf(filesystem) ?? filesystem.device)
  return [withOrigin({ name, mount }, originOf(filesystem))]
}
