import { posix } from 'node:path'
import type { Config2, Filesystem2, Unit2 } from '../../../schemas/ignition2.js'
import type { Config3, File3, Filesystem3, Link3, Unit3 } from '../../../schemas/ignition3.js'
import { FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { checkMountsHideNothing } from '../mounts.js'
import { originOf, withOrigin } from '../origin.js'
import { ancestors, UNIT_DIRECTORY, unitPath } from '../paths.js'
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
function emptyDropins(unit: Unit3, context: TranslationContext): File3[] {
  return (unit.dropins ?? [])
    .filter(({ contents }) => contents === '')
    .map((dropin) => {
      const path = unitPath(UNIT_DIRECTORY, unit.name, dropin.name)
      context.changed(originOf(dropin), `wrote the empty drop-in as the file ${path}`)
      return withOrigin({ path, overwrite: true, mode: FILE_MODE, contents: { source: 'data:,' } }, originOf(dropin))
    })
}

/** For units, spec 2 fails on a link that is absolute or leads upwards. */
function refuseUnitsBelowLinks(units: Unit3[], links: Link3[], context: TranslationContext): void {
  const leaving = new Set(
    links
      .filter(({ hard, target = '' }) => !hard && /^(\/|\.\.(\/|$))/.test(posix.normalize(target)))
      .map(({ path }) => path),
  )
  for (const unit of leaving.size > 0 ? units : []) {
    const written = [
      ...(unit.contents || unit.mask ? [undefined] : []),
      ...(unit.dropins ?? []).filter(({ contents }) => contents),
    ]
    if (
      written.some((dropin) =>
        ancestors(unitPath(UNIT_DIRECTORY, unit.name, dropin?.name)).some((path) => leaving.has(path)),
      )
    ) {
      context.refuse(
        originOf(unit),
        'spec 2 cannot write a unit through the link on its path',
        'Write it as a file at the path that the link leads to.',
      )
    }
  }
}

function downUnit(unit: Unit3, context: TranslationContext): Unit2 {
  noteUnitDifferences(unit, context)
  return { ...unit, contents: unit.contents || undefined, dropins: unit.dropins?.filter(({ contents }) => contents) }
}

/** The step from the model, already narrowed to a spec 2, to that spec's shape. */
export function down(config: Config3, context: TranslationContext): Config2 {
  const { ignition, passwd, storage = {}, systemd } = config
  const { merge = [], replace } = ignition.config ?? {}
  const { filesystems = [] } = storage
  const units = systemd?.units ?? []
  const mounts = new Set(filesystems.flatMap((filesystem) => mountPath(filesystem) ?? []))
  checkMountsHideNothing(config, mounts, context)
  refuseUnitsBelowLinks(units, storage.links ?? [], context)
  for (const group of passwd?.groups ?? []) {
    context.dependsOnImage(
      originOf(group),
      'recent spec 3 releases change a group that exists, and spec 2 fails; exact when the group is new',
    )
  }
  return {
    ...config,
    ignition: { ...ignition, config: { append: merge, replace } },
    storage: {
      ...storage,
      filesystems: filesystems.flatMap(downFilesystem),
      ...downNodes(
        storage,
        units.flatMap((unit) => emptyDropins(unit, context)),
        mounts,
        context,
      ),
    },
    systemd: systemd && { ...systemd, units: units.map((unit) => downUnit(unit, context)) },
  }
}
