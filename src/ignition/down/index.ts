import type { Config2, Filesystem2, Unit2 } from '../../../schemas/ignition2.js'
import type { Config3, File3, Filesystem3, Unit3 } from '../../../schemas/ignition3.js'
import type { Resource } from '../../../schemas/ignition-shared.js'
import { FILE_MODE } from '../config.js'
import type { Job } from '../job.js'
import { checkMountsHideNothing } from '../mounts.js'
import { originOf, withOrigin } from '../origin.js'
import { UNIT_DIRECTORY, unitPath } from '../paths.js'
import { noteUnitDifferences } from '../unit-notes.js'
import { downNodes, filesystemName } from './nodes.js'

const mountPath = ({ path, format }: Filesystem3): string | undefined => (path && format !== 'swap' ? path : undefined)

function downFilesystem(filesystem: Filesystem3): Filesystem2[] {
  // Without a format, spec 3 does nothing to the device.
  if (!filesystem.format) return []
  const { path: _path, ...mount } = filesystem
  return [withOrigin({ name: filesystemName(mountPath(filesystem) ?? filesystem.device), mount }, originOf(filesystem))]
}

/** An empty drop-in cancels a vendor's. Spec 2 skips it, so it is written as a file. */
function emptyDropins(unit: Unit3, job: Job): File3[] {
  return (unit.dropins ?? []).filter(({ contents }) => contents === '').map((dropin) => {
    const path = unitPath(UNIT_DIRECTORY, unit.name, dropin.name)
    job.changed(originOf(dropin), `wrote the empty drop-in as the file ${path}`)
    return withOrigin({ path, overwrite: true, mode: FILE_MODE, contents: { source: 'data:,' } }, originOf(dropin))
  })
}

function downUnit(unit: Unit3, job: Job): Unit2 {
  noteUnitDifferences(unit, job)
  return { ...unit, contents: unit.contents || undefined, dropins: unit.dropins?.filter(({ contents }) => contents) }
}

function checkHeaders(resources: (Resource | undefined)[], job: Job): void {
  for (const header of resources.flatMap((resource) => resource?.httpHeaders ?? [])) {
    if (header.value === undefined) job.refuse(originOf(header), 'spec 2 cannot remove a header of a parent config', 'Give the header a value, or remove it.')
  }
}

/** The step from the model, already narrowed to a spec 2, to that spec's shape. */
export function down(config: Config3, job: Job): Config2 {
  const { ignition, storage = {}, systemd } = config
  const { merge = [], replace } = ignition.config ?? {}
  const { files = [], filesystems = [] } = storage
  const units = systemd?.units ?? []
  const mounts = new Set(filesystems.flatMap((filesystem) => mountPath(filesystem) ?? []))
  checkMountsHideNothing(config, mounts, job)
  checkHeaders([...merge, replace, ...(ignition.security?.tls?.certificateAuthorities ?? []), ...files.flatMap((file) => [file.contents, ...(file.append ?? [])])], job)
  return {
    ...config,
    ignition: { ...ignition, config: { append: merge, replace } },
    storage: {
      ...storage,
      filesystems: filesystems.flatMap(downFilesystem),
      ...downNodes(storage, units.flatMap((unit) => emptyDropins(unit, job)), mounts, job),
    },
    systemd: systemd && { ...systemd, units: units.map((unit) => downUnit(unit, job)) },
  }
}
