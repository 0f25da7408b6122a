import { posix } from 'node:path'
import type { Unit2 } from '../../schemas/ignition2.js'
import type { Config3, File3, Link3, Unit3 } from '../../schemas/ignition3.js'
import { groupBy } from '../core/lists.js'
import { FILE_MODE } from './config.js'
import type { TranslationContext } from './context.js'
import { originOf, overlay, withOrigin } from './origin.js'
import { ancestors, UNIT_DIRECTORY, unitFilesOf, unitPath } from './paths.js'

const INSTANCE_NAME = /@[^.]/

/** Settings that are copied between the majors although the two act on them differently. */
function noteUnitDifferences(unit: Unit3, context: TranslationContext): void {
  const note = (key: string, message: string): void => context.dependsOnImage(originOf(unit, key), message, unit.name)
  if (unit.enabled === false) {
    note('enabled', "spec 3 removes a disabled unit's links and spec 2 does not; exact when the image has none")
  }
  if (unit.mask === false) {
    note('mask', 'spec 3 unmasks a unit with mask: false and spec 2 does not; exact when the image does not mask it')
  }
  if (unit.enabled && INSTANCE_NAME.test(unit.name)) {
    note(
      'enabled',
      'spec 3 enables an instance through its template, and spec 2 by its whole name; ' +
        'exact when the instance has a unit file of its own',
    )
  }
}

/** One unit from all the entries with its name, which spec 2 applies in turn. */
function fold(entries: Unit2[], context: TranslationContext): Unit3 {
  const dropins = new Map<string, { name: string }>()
  let folded: Unit3 | undefined
  for (const { enable, ...unit } of entries) {
    if (folded) context.changed(originOf(unit), 'folded into the earlier entry for this unit')
    for (const dropin of unit.dropins ?? []) {
      if (dropin.contents) dropins.set(dropin.name, dropin)
      else context.changed(originOf(dropin), 'left out, since spec 2 skips an empty drop-in')
    }
    const given = {
      ...unit,
      contents: unit.contents || undefined,
      // Each setting adds a preset line, and systemd takes the first.
      enabled: folded?.enabled === undefined ? enable || unit.enabled : undefined,
      // `mask: false` does nothing in spec 2, but unmasks in spec 3.
      mask: unit.mask || undefined,
    }
    // Later contents replace the link that masks a unit.
    if (folded && unit.contents) folded = { ...folded, mask: undefined }
    folded = folded ? overlay([folded, given]) : given
  }
  return { name: '', ...folded, dropins: [...dropins.values()] }
}

export function upUnits(units: Unit2[], context: TranslationContext): Unit3[] {
  const byName = groupBy(units, ({ name }) => name)
  const folded = [...byName.values()].map((entries) => fold(entries, context))
  for (const unit of folded) noteUnitDifferences(unit, context)
  return folded
}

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
