import { posix } from 'node:path'
import type { Unit2 } from '../../../schemas/ignition2.js'
import type { Config3, File3, Link3, Unit3 } from '../../../schemas/ignition3.js'
import { FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { originOf, withOrigin } from '../origin.js'
import { ancestors, UNIT_DIRECTORY, unitPath } from '../paths.js'
import { unitFilesOf } from '../unit-files.js'
import { noteUnitDifferences } from '../unit-notes.js'

const ABSOLUTE_OR_UPWARDS = /^(\/|\.\.(\/|$))/

const pathsOf = (links: Link3[]): Set<string> => new Set(links.map(({ path }) => path))

/** An empty drop-in cancels a vendor's. Spec 2 skips it, so it is written as a file. */
export function emptyDropinsAsFiles({ systemd, storage }: Config3, context: TranslationContext): File3[] {
  const linkPaths = pathsOf(storage?.links ?? [])
  const files: File3[] = []
  for (const { name, dropins = [] } of systemd?.units ?? []) {
    for (const dropin of dropins.filter(({ contents }) => contents === '')) {
      const path = unitPath(UNIT_DIRECTORY, name, dropin.name)
      const origin = originOf(dropin)
      if ([path, ...ancestors(path)].some((taken) => linkPaths.has(taken))) {
        const message = 'spec 2 writes this only as a file, before the link on its path exists'
        context.refuse(origin, message, 'Remove the link.')
      }
      context.changed(origin, `wrote the empty drop-in as the file ${path}`)
      files.push(withOrigin({ path, overwrite: true, mode: FILE_MODE, contents: { source: 'data:,' } }, origin))
    }
  }
  return files
}

function pathsWrittenFor(unit: Unit3): string[] {
  const files = unitFilesOf(UNIT_DIRECTORY, [unit]).map(({ path }) => path)
  return unit.mask ? [...files, unitPath(UNIT_DIRECTORY, unit.name)] : files
}

/** For units, spec 2 fails on a link that is absolute or leads upwards. */
function refuseUnitsBelowLinks(units: Unit3[], links: Link3[], context: TranslationContext): void {
  const leaving = pathsOf(
    links.filter(({ hard, target = '' }) => !hard && ABSOLUTE_OR_UPWARDS.test(posix.normalize(target))),
  )
  if (leaving.size === 0) return
  for (const unit of units) {
    const parents = pathsWrittenFor(unit).flatMap(ancestors)
    if (!parents.some((path) => leaving.has(path))) continue
    context.refuse(
      originOf(unit),
      'spec 2 cannot write a unit through the link on its path',
      'Write it as a file at the path that the link leads to.',
    )
  }
}

export function downUnits({ systemd, storage }: Config3, context: TranslationContext): Unit2[] {
  const units = systemd?.units ?? []
  refuseUnitsBelowLinks(units, storage?.links ?? [], context)
  return units.map((unit) => {
    noteUnitDifferences(unit, context)
    return { ...unit, contents: unit.contents || undefined, dropins: unit.dropins?.filter(({ contents }) => contents) }
  })
}
