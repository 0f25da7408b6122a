// What is wrong with a whole machine, which shows only once its configs are merged.
import { posix } from 'node:path'
import { distance } from 'fastest-levenshtein'
import type { Unit3 } from '../../schemas/ignition3.js'
import type { Pool } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { finding, type Finding } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import { type Config, entriesOf, FILE_MODE, isConfig2, octal } from '../ignition/config.js'
import { TranslationContext } from '../ignition/context.js'
import { modelOf, stepsOf, type Model, type ModelFile } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { ancestors, cleanPath, directoryOnRhcos, pathOnRhcos, UNIT_DIRECTORY, unitPath } from '../ignition/paths.js'
import { stepsToModel } from '../ignition/translate.js'
import { rejected } from '../machineconfig/release-refusals.js'
import { traitsOf } from '../machineconfig/releases.js'
import { asErrorIfMistake } from '../machineconfig/severity.js'
import { likelyMistake } from './contents.js'
import {
  authorityFindings,
  breaksNode,
  bytesOf,
  credentialFindings,
  deviceFindings,
  imageFileAt,
  knownFileAt,
  mountUnitsIn,
  textOf,
  unitTextsIn,
} from './entries.js'
import {
  IMAGE_UNITS,
  IMAGE_USERS,
  JOINABLE_GROUPS,
  MAYBE_IMAGE_FILES,
  OTHER_IMAGE_GROUPS,
  RUNTIME_FILES,
  TOP_LEVEL_NAMES,
} from './rhcos.js'

const EXECUTED = /^[ \t]*Exec\w+[ \t]*=[ \t]*[-@:+!|]*"?(\/[^\s"]+)/gm
const INSTALL_SECTION = /^[ \t]*\[Install\]/m
const INSTANCE = /^([^@]*@).+(\.\w+)$/
const GROUP_ID = /^\d+$/
const EXECUTABLE = 0o111
/** Each name is compared with each other. */
const MOST_COMPARED_UNITS = 500

/** One slip of the keyboard, or two in a longer name. */
export const isNearlyTheSame = (a: string, b: string): boolean =>
  a !== b && distance(a.toLowerCase(), b.toLowerCase()) <= (Math.min(a.length, b.length) > 5 ? 2 : 1)

function* filesBelowFiles({ storage }: Model): Generator<Finding> {
  const files = new Map(storage?.files?.map(({ path }) => [pathOnRhcos(path), path]))
  for (const entry of entriesOf(storage)) {
    const above = ancestors(pathOnRhcos(entry.path)).find((path) => files.has(path) || imageFileAt(path))
    if (!above) continue
    const message = `${entry.path} lies below ${files.get(above) ?? above}, which is a file and not a directory`
    yield breaksNode(originOf(entry, 'path'), message, 'Rename one of the two.')
  }
}

function* modeFindings(model: Model): Generator<Finding> {
  const unitsByProgram = new Map<string, string>()
  for (const { name, text } of unitTextsIn(model)) {
    // A unit may make its own program executable.
    if (text.includes('chmod')) continue
    for (const [, program = ''] of text.matchAll(EXECUTED)) unitsByProgram.set(pathOnRhcos(program), name)
  }
  for (const file of model.storage?.files ?? []) {
    const { path, mode = FILE_MODE } = file
    const { reader, forbiddenBits = 0, neededBits = 0, mode: right = 0 } = knownFileAt(pathOnRhcos(path)) ?? {}
    const unit = unitsByProgram.get(pathOnRhcos(path))
    const place = originOf(file, 'mode')
    if ((mode & forbiddenBits) !== 0 || (mode & neededBits) !== neededBits) {
      // An empty file is there to turn another off.
      if (bytesOf(file)?.length === 0) continue
      const message = `${reader} ignores ${path}, since it has mode ${octal(mode)}`
      yield likelyMistake(place, message, `Write mode: ${octal(right)}.`)
    } else if (unit && (mode & EXECUTABLE) === 0) {
      const message = `${unit} runs ${path}, which is not executable with mode ${octal(mode)}`
      yield likelyMistake(place, message, 'Write mode: 0755.')
    }
  }
}

function* mountPointFindings(model: Model): Generator<Finding> {
  // A unit may unlock / to make the directory.
  if ([...unitTextsIn(model)].some(({ text }) => text.includes('chattr'))) return
  for (const { name, where, place } of mountUnitsIn(model)) {
    const top = cleanPath(where).split('/')[1]
    if (!top || TOP_LEVEL_NAMES.has(top)) continue
    const message = `${name} cannot mount at ${where}, since no directory can be made directly below / on RHCOS`
    yield likelyMistake(place, message, 'Mount it below /var, and name the unit after that path.')
  }
}

function* ownerFindings(model: Model, others: Model[]): Generator<Finding> {
  const isUser = (name: string): boolean =>
    IMAGE_USERS.has(name) || [model, ...others].some(({ passwd }) => passwd?.users?.some((user) => user.name === name))
  const isMade = (name: string): boolean =>
    [model, ...others].some(({ passwd }) => passwd?.groups?.some((group) => group.name === name))
  const isGroup = (name: string): boolean =>
    isUser(name) || isMade(name) || JOINABLE_GROUPS.has(name) || OTHER_IMAGE_GROUPS.has(name)
  for (const entry of entriesOf(model.storage)) {
    for (const [kind, exists] of [
      ['user', isUser],
      ['group', isGroup],
    ] as const) {
      const { name, id } = entry[kind] ?? {}
      if (!name || id !== undefined || exists(name)) continue
      const message = `${entry.path} belongs to the ${kind} ${name}, which RHCOS does not have, so the boot ends and the daemon fails`
      yield likelyMistake(originOf(entry, kind, 'name'), message, 'Give a numeric id in place of the name.')
    }
  }
  for (const user of model.passwd?.users ?? []) {
    const isJoinable = (name: string): boolean =>
      JOINABLE_GROUPS.has(name) || GROUP_ID.test(name) || isMade(name) || (isUser(name) && !IMAGE_USERS.has(name))
    for (const group of (user.groups ?? []).filter((name) => !isJoinable(name))) {
      const message = `user ${user.name} cannot join the group ${group}, which is not in the image's /etc/group, so the boot ends`
      yield likelyMistake(originOf(user, 'groups'), message, 'Remove the group, or add the user to it from a unit.')
    }
  }
}

function* homeFindings({ passwd, storage }: Model): Generator<Finding> {
  for (const user of passwd?.users ?? []) {
    if (!user.noCreateHome || !user.sshAuthorizedKeys?.length || IMAGE_USERS.has(user.name)) continue
    const home = directoryOnRhcos(user.homeDir ?? `/home/${user.name}`)
    if (storage?.directories?.some(({ path }) => directoryOnRhcos(path) === home)) continue
    const message = `user ${user.name} has SSH keys and no home directory to hold them, so the boot ends`
    yield likelyMistake(originOf(user, 'noCreateHome'), message, 'Remove noCreateHome.')
  }
}

function* enabledUnitFindings(unit: Unit3, units: Unit3[], paths: Set<string>): Generator<Finding> {
  const place = originOf(unit, 'enabled')
  if (unit.mask) {
    const message = `${unit.name} has both mask and enabled, so the daemon fails to enable it`
    yield breaksNode(place, message, 'Remove one of the two.')
    return
  }
  if (unit.contents || IMAGE_UNITS.has(unit.name) || paths.has(unitPath(UNIT_DIRECTORY, unit.name))) return
  const written = units.filter(({ contents }) => contents)
  const name = unit.name.replace(INSTANCE, '$1$2')
  const template = written.find((other) => other.name === name)
  if (template && ![template, unit].map(textOf).some((text) => INSTALL_SECTION.test(text))) {
    const message = `enabling ${unit.name} does nothing, since ${name} has no [Install] section`
    yield likelyMistake(place, message, 'Add one, with WantedBy=.')
  }
  const stemOf = (unitName: string): string => posix.parse(unitName).name
  const isMeant = (other: Unit3): boolean =>
    posix.extname(other.name) === posix.extname(name) && isNearlyTheSame(stemOf(other.name), stemOf(name))
  const meant = template || units.length > MOST_COMPARED_UNITS ? undefined : written.find(isMeant)
  if (!meant) return
  const message = `${unit.name} is enabled and has no contents, and its name is nearly that of ${meant.name}`
  yield likelyMistake(originOf(unit, 'name'), message, `Write ${meant.name}.`)
}

/** The daemon overwrites any file, so running nodes are fine. Ignition does not, so new ones are not. */
function* overwriteFindings({ storage }: Model): Generator<Finding> {
  for (const file of storage?.files ?? []) {
    const { path, overwrite, contents } = file
    if (overwrite !== false || contents?.source === undefined) continue
    const place = originOf(file, 'overwrite')
    const remedy = 'Write overwrite: true.'
    if (imageFileAt(path))
      yield breaksNode(place, `the image has ${path}, so with overwrite: false a new node's boot ends`, remedy)
    else yield likelyMistake(place, `with overwrite: false a new node's boot ends if the image has ${path}`, remedy)
  }
}

function* daemonFindings({ storage, systemd }: Model): Generator<Finding> {
  for (const file of storage?.files ?? []) {
    const writer = RUNTIME_FILES.get(file.path)
    if (!writer) continue
    const message = `${file.path} is written by ${writer} too, so the daemon may see drift and mark the node Degraded`
    yield likelyMistake(originOf(file, 'path'), message, 'Configure what writes it, and leave the file out.')
  }
  const units = systemd?.units ?? []
  const paths = new Set(entriesOf(storage).map(({ path }) => path))
  for (const unit of units.filter(({ enabled }) => enabled)) yield* enabledUnitFindings(unit, units, paths)
}

function* cniFindings({ storage }: Model, release: Release | undefined): Generator<Finding> {
  if (!traitsOf(release).hasReadOnlyCni) return
  for (const entry of entriesOf(storage).filter(({ path }) => pathOnRhcos(path).startsWith('/var/opt/cni/'))) {
    const message = `${entry.path} is read-only from OpenShift 4.19, where /opt/cni is a link into /usr`
    yield finding('warning', 'unwritable-path', message, originOf(entry, 'path'), 'Use /var/lib/cni/bin in its place.')
  }
}

const DEFAULT_RUNTIME = /^[ \t]*default_runtime[ \t]*=[ \t]*["'](\w+)/m

/** Of CRI-O's drop-ins, the last by name that sets the runtime counts. */
function* runtimeFindings({ storage }: Model, pool: Pool | undefined): Generator<Finding> {
  if (!pool?.spec?.osImageStream?.name?.endsWith('-10')) return
  const runtimeOf = (file: ModelFile): string | undefined => DEFAULT_RUNTIME.exec(bytesOf(file)?.toString() ?? '')?.[1]
  const dropIns = (storage?.files ?? []).filter(({ path }) => path.startsWith('/etc/crio/crio.conf.d/'))
  const last = dropIns.toSorted((a, b) => (a.path < b.path ? -1 : 1)).findLast(runtimeOf)
  if (!last || runtimeOf(last) !== 'runc') return
  const message = `${last.path} makes runc the default runtime, which the RHEL 10 of pool ${pool.metadata.name} does not have`
  yield rejected(originOf(last, 'contents', 'source'), message, 'Use crun, which reboots the pool.')
}

/** For the merge of a pool's MachineConfigs. */
export const lintPool = (model: Model, release?: Release, pool?: Pool): Finding[] => [
  ...cniFindings(model, release),
  ...runtimeFindings(model, pool),
  ...filesBelowFiles(model),
  ...modeFindings(model),
  ...mountPointFindings(model),
  ...ownerFindings(model, []),
  ...homeFindings(model),
  ...overwriteFindings(model),
  ...daemonFindings(model),
]

/** For a host config, which only Ignition applies, together with any of these pools. */
export const lintHost = (model: Model, pools: Model[]): Finding[] => [
  ...modeFindings(model),
  ...mountPointFindings(model),
  ...ownerFindings(model, pools),
  ...overwriteFindings(model),
  ...homeFindings(model),
]

function* existingFileFindings({ storage }: Model): Generator<Finding> {
  for (const file of storage?.files ?? []) {
    const { path, overwrite, contents } = file
    if (overwrite || contents?.source === undefined || !(imageFileAt(path) ?? MAYBE_IMAGE_FILES.includes(path)))
      continue
    const message = `the boot ends if the image has ${path}, as CoreOS images do`
    yield likelyMistake(originOf(file), message, 'Add overwrite: true.')
  }
}

/** A bare config may be for any image, so nothing that is particular to RHCOS applies. */
export function lintBareConfig(config: Config, to: Spec): Finding[] {
  const model = isConfig2(config)
    ? stepsToModel(stepsOf(config), { unsetFileMode: undefined }, new TranslationContext())
    : modelOf(config)
  const findings = [
    ...existingFileFindings(model),
    ...homeFindings(model),
    ...credentialFindings(model),
    ...deviceFindings(model),
    ...authorityFindings(model, to),
  ]
  return findings.map(asErrorIfMistake)
}
