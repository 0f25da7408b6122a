// Rules about systemd's units.
import { posix } from 'node:path'
import type { Unit3 } from '../../../schemas/ignition3.js'
import type { Place } from '../../core/finding.js'
import { entriesOf } from '../../ignition/config.js'
import { originOf } from '../../ignition/origin.js'
import { cleanPath, directoryOnRhcos, UNIT_DIRECTORY, unitPath } from '../../ignition/paths.js'
import { contentsIn, isNearlyTheSame, kernelArgumentsOf, textOfUnit, unitTextsIn } from '../parts.js'
import { IMAGE_DAEMONS, IMAGE_LABELS, IMAGE_UNITS, TOP_LEVEL_NAMES, VITAL_UNITS } from '../rhcos.js'
import { BREAKS_NODE, hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'
import { hasDefaultDependencies, lastValueOf, loadedUnitsIn, orderingCyclesIn } from '../systemd.js'

const NAMED_BY_PATH = /\.(mount|automount)$/
const WHERE = /^[ \t]*Where[ \t]*=(.*)/gm
const PLAIN_PATH = /^\/[^%]{0,255}$/
const NEEDS_ESCAPE = /^\.|[^\w:./]/gu
const EARLY_TARGET = /^(basic|sysinit|local-fs)\.target$/
const MOUNTS = /^mount|\bmount(-extra=|\s)|fstab/
const MOUNTED_BY_THE_OS = /^\/(sysroot|boot(\/efi)?)?\/?$/
const INSTALL_SECTION = /^[ \t]*\[Install\]/m
const INSTANCE = /^([^@]*@).+(\.\w+)$/
/** Each name is compared with each other. */
const MOST_COMPARED_UNITS = 500

/** As `systemd-escape --path` writes it. */
function escapedPath(path: string): string {
  const inHex = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '\\x$&')
  return cleanPath(path).slice(1).replace(NEEDS_ESCAPE, inHex).replaceAll('/', '-') || '-'
}

function mountUnitsIn(subject: Subject): { name: string; ending: string; where: string; place: Place }[] {
  return unitTextsIn(subject).flatMap(({ name, text, place }) => {
    const ending = NAMED_BY_PATH.exec(name)?.[0]
    const where = [...text.matchAll(WHERE)].at(-1)?.[1]?.trim() ?? ''
    return ending && PLAIN_PATH.test(where) ? [{ name, ending, where, place }] : []
  })
}

const unitsOf = ({ model }: Subject): Unit3[] => model.systemd?.units ?? []

/** The units that are enabled and that nothing known gives contents, each with its template if that is written. */
function enabledWithoutContents(subject: Subject): { unit: Unit3; name: string; template?: Unit3 }[] {
  const paths = new Set(entriesOf(subject.model.storage).map(({ path }) => path))
  const written = new Map(
    unitsOf(subject)
      .filter(({ contents }) => contents)
      .map((unit) => [unit.name, unit]),
  )
  return unitsOf(subject)
    .filter(({ enabled, mask, contents }) => enabled && !mask && !contents)
    .filter(({ name }) => !IMAGE_UNITS.has(name) && !paths.has(unitPath(UNIT_DIRECTORY, name)))
    .map((unit) => {
      const name = unit.name.replace(INSTANCE, '$1$2')
      return { unit, name, template: written.get(name) }
    })
}

export const UNIT_RULES: Rule[] = [
  {
    name: 'mount-unit-name',
    ...BREAKS_NODE,
    scope: ['MachineConfig'],
    reason: "A mount unit's name does not match its `Where=`",
    remedy: 'Name it after its path, as `systemd-escape --path` does.',
    *find(subject) {
      for (const { name, ending, where, place } of mountUnitsIn(subject)) {
        const right = escapedPath(where) + ending
        if (name !== right)
          yield hit(place, `systemd refuses ${name}, since its name does not match Where=${where}`, `Name it ${right}.`)
      }
    },
  },
  {
    name: 'mount-below-root',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host'],
    reason: 'A unit mounts at a new name below `/`, where no directory can be made',
    remedy: 'Mount it below /var, and name the unit after that path.',
    *find(subject) {
      // A unit may unlock / to make the directory.
      if (unitTextsIn(subject).some(({ text }) => text.includes('chattr'))) return
      for (const { name, where, place } of mountUnitsIn(subject)) {
        const top = cleanPath(where).split('/')[1]
        if (!top || TOP_LEVEL_NAMES.has(top)) continue
        yield hit(place, `${name} cannot mount at ${where}, since no directory can be made directly below / on RHCOS`)
      }
    },
  },
  {
    name: 'masked-and-enabled',
    ...BREAKS_NODE,
    scope: ['pool'],
    reason: 'A unit is both masked and enabled',
    remedy: 'Remove one of the two.',
    find: (subject) =>
      unitsOf(subject)
        .filter(({ enabled, mask }) => enabled && mask)
        .map((unit) =>
          hit(originOf(unit, 'enabled'), `${unit.name} has both mask and enabled, so the daemon fails to enable it`),
        ),
  },
  {
    name: 'vital-unit-off',
    ...BREAKS_NODE,
    scope: ['pool', 'host'],
    reason: 'CRI-O, the kubelet or NetworkManager is masked, or the kubelet is disabled',
    remedy: 'Remove that entry.',
    *find(subject) {
      for (const unit of unitsOf(subject).filter(({ name }) => VITAL_UNITS.includes(name))) {
        if (unit.mask) yield hit(originOf(unit, 'mask'), `${unit.name} is masked, so the node cannot run pods`)
        else if (unit.name === 'kubelet.service' && unit.enabled === false)
          yield hit(originOf(unit, 'enabled'), `${unit.name} is disabled, so the node cannot run pods`)
      }
      for (const link of subject.model.storage?.links ?? []) {
        const name = VITAL_UNITS.find((vital) => link.path === unitPath(UNIT_DIRECTORY, vital))
        if (name && link.target === '/dev/null')
          yield hit(originOf(link), `${name} is masked, so the node cannot run pods`)
      }
    },
  },
  {
    name: 'second-exec-start',
    ...BREAKS_NODE,
    scope: ['pool', 'host'],
    reason: 'A service that is no oneshot has a second `ExecStart`',
    remedy:
      'To replace the command, put an empty ExecStart= before it. To run several, use ExecStartPre= or Type=oneshot.',
    *find(subject) {
      for (const unit of loadedUnitsIn(subject).filter(({ name }) => name.endsWith('.service'))) {
        const type = lastValueOf(unit, 'Service.Type')
        const isOfTheImage = !unit.isWhole && IMAGE_DAEMONS.includes(unit.name)
        if (type === 'oneshot' || !(unit.isWhole || isOfTheImage)) continue
        const commands = [...(isOfTheImage ? ['its own'] : []), ...(unit.settings.get('Service.ExecStart') ?? [])]
        if (commands.slice(commands.lastIndexOf('') + 1).length > 1)
          yield hit(unit.place, `systemd refuses ${unit.name}, since it has a second ExecStart= and is no oneshot`)
      }
    },
  },
  {
    name: 'ordering-cycle',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host'],
    reason: 'A unit is in an ordering cycle, so systemd leaves out a part of the boot',
    remedy: 'Remove one of these orderings.',
    *find(subject) {
      if (unitsOf(subject).length > MOST_COMPARED_UNITS) return
      for (const { unit, cycle } of orderingCyclesIn(loadedUnitsIn(subject))) {
        const message = `${unit.name} is in an ordering cycle, so systemd leaves out one of these: ${cycle.join(' after ')}`
        const isByDefault = hasDefaultDependencies(unit) && cycle.some((name) => EARLY_TARGET.test(name))
        yield hit(
          unit.place,
          message,
          isByDefault ? 'Remove its own ordering, or add DefaultDependencies=no to its [Unit] section.' : undefined,
        )
      }
    },
  },
  {
    name: 'no-mount-unit',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host', 'Ignition'],
    reason: 'A filesystem has a path, and nothing mounts it there after the first boot',
    remedy: 'Add an enabled mount unit.',
    *find(subject) {
      const filesystems = subject.model.storage?.filesystems ?? []
      if (filesystems.length === 0) return
      const mounted = mountUnitsIn(subject).map(({ where }) => directoryOnRhcos(where))
      // A script, /etc/fstab or a kernel argument may mount it too.
      const texts = [
        ...unitTextsIn(subject)
          .filter(({ name }) => !NAMED_BY_PATH.test(name))
          .map(({ text }) => text),
        ...contentsIn(subject).map(({ path, bytes }) => (path === '/etc/fstab' ? 'mount' : '') + bytes.toString()),
        ...kernelArgumentsOf(subject).map(({ argument }) => argument),
      ].filter((text) => MOUNTS.test(text))
      for (const filesystem of filesystems) {
        const { path, format = 'none', label = '' } = filesystem
        if (!path || ['swap', 'none'].includes(format) || IMAGE_LABELS.includes(label) || MOUNTED_BY_THE_OS.test(path))
          continue
        if (mounted.includes(directoryOnRhcos(path)) || texts.some((text) => text.includes(path))) continue
        const message = `Ignition mounts ${path} only while it runs, so later its data goes to the root disk`
        yield hit(
          originOf(filesystem, 'path'),
          message,
          `Add an enabled unit ${escapedPath(directoryOnRhcos(path))}.mount.`,
        )
      }
    },
  },
  {
    name: 'template-not-installed',
    ...LIKELY_MISTAKE,
    scope: ['pool'],
    reason: 'An instance is enabled, and its template has no `[Install]` section',
    remedy: 'Add one, with WantedBy=.',
    *find(subject) {
      for (const { unit, name, template } of enabledWithoutContents(subject)) {
        if (!template || [template, unit].map(textOfUnit).some((text) => INSTALL_SECTION.test(text))) continue
        yield hit(
          originOf(unit, 'enabled'),
          `enabling ${unit.name} does nothing, since ${name} has no [Install] section`,
        )
      }
    },
  },
  {
    name: 'misspelt-unit',
    ...LIKELY_MISTAKE,
    scope: ['pool'],
    reason: 'An enabled unit has no contents, and nearly the name of another',
    remedy: 'Correct the name.',
    *find(subject) {
      if (unitsOf(subject).length > MOST_COMPARED_UNITS) return
      for (const { unit, name } of enabledWithoutContents(subject).filter(({ template }) => !template)) {
        const own = posix.parse(name)
        const meant = unitsOf(subject).find((other) => {
          const { ext, name: stem } = posix.parse(other.name)
          return other.contents && ext === own.ext && isNearlyTheSame(stem, own.name)
        })
        if (!meant) continue
        const message = `${unit.name} is enabled and has no contents, and its name is nearly that of ${meant.name}`
        yield hit(originOf(unit, 'name'), message, `Write ${meant.name}.`)
      }
    },
  },
]
