// Rules about where a file is written, and with which mode.
import { posix } from 'node:path'
import type { Place } from '../../core/finding.js'
import { entriesOf, FILE_MODE, octal } from '../../ignition/config.js'
import type { ModelFile } from '../../ignition/model.js'
import { originOf } from '../../ignition/origin.js'
import { ancestors, directoryOnRhcos, mountOf, pathOnRhcos } from '../../ignition/paths.js'
import { traitsOf } from '../../machineconfig/releases.js'
import { bytesOf, filesOf, imageDirectoryAt, imageFileAt, knownFileAt, rowFinder, unitTextsIn } from '../parts.js'
import { AREAS, DROP_IN_DIRECTORIES, MAYBE_IMAGE_FILES, NOT_A_DROP_IN, RUNTIME_FILES, type Area } from '../rhcos.js'
import { BREAKS_NODE, hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'

const EXECUTED = /^[ \t]*Exec\w+[ \t]*=[ \t]*[-@:+!|]*"?(\/[^\s"]+)/gm
const EXECUTABLE = 0o111

const dropInDirectoryAt = rowFinder(DROP_IN_DIRECTORIES)

function* entriesInAreas(
  { model: { storage } }: Subject,
  isWanted: (area: Area) => boolean,
): Generator<{ path: string; area: Area; place: Place; remedy: string }> {
  const mounts = new Set(storage?.filesystems?.flatMap(({ path }) => path ?? []))
  const directories = new Set<object>(storage?.directories)
  for (const entry of entriesOf(storage)) {
    const path = directories.has(entry) ? directoryOnRhcos(entry.path) : pathOnRhcos(entry.path)
    const area = AREAS.find((row) => path === row.path || path.startsWith(`${row.path}/`))
    if (!area || !isWanted(area) || mountOf(path, mounts) !== '/') continue
    // The directory of an area is there already.
    if (directories.has(entry) && path === area.path) continue
    const remedy = `Use ${area.instead ?? 'a file in /etc/tmpfiles.d that makes it at each boot'} in its place.`
    yield { path: entry.path, area, place: originOf(entry, 'path'), remedy }
  }
}

/** The daemon overwrites any file, so running nodes are fine. Ignition does not, so new ones are not. */
const notOverwriting = (subject: Subject): ModelFile[] =>
  filesOf(subject).filter(({ overwrite, contents }) => overwrite === false && contents?.source !== undefined)

export const PATH_RULES: Rule[] = [
  {
    name: 'read-only-path',
    code: 'unwritable-path',
    severity: 'error',
    scope: ['MachineConfig', 'rendered'],
    reason:
      'A path is outside `/etc`, `/var` and the links into them, as `/usr/bin`, `/proc` or a new name below `/` is',
    remedy: 'Use a path below /etc, /var or /usr/local.',
    *find(subject) {
      const isUnwritable = ({ kind }: Area): boolean => kind === 'kernel' || kind === 'read-only'
      for (const { path, area, place, remedy } of entriesInAreas(subject, isUnwritable)) {
        const why = area.kind === 'kernel' ? 'belongs to the kernel, which cannot hold a file' : 'is read-only on RHCOS'
        yield hit(place, `${path} ${why}, so a new node does not boot and a running one becomes Degraded`, remedy)
      }
    },
  },
  {
    name: 'read-only-cni',
    code: 'unwritable-path',
    severity: 'error',
    scope: ['pool'],
    reason: 'A path is below `/opt/cni`, which is read-only from 4.19',
    remedy: 'Use /var/lib/cni/bin in its place.',
    find: ({ model, release }) =>
      entriesOf(traitsOf(release).hasReadOnlyCni ? model.storage : {})
        .filter(({ path }) => pathOnRhcos(path).startsWith('/var/opt/cni/'))
        .map((entry) =>
          hit(
            originOf(entry, 'path'),
            `${entry.path} is read-only from OpenShift 4.19, where /opt/cni is a link into /usr`,
          ),
        ),
  },
  {
    name: 'volatile-path',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A path is lost at a reboot',
    remedy: 'Use a file in /etc/tmpfiles.d that makes it at each boot.',
    find: (subject) =>
      [...entriesInAreas(subject, ({ kind }) => kind === 'volatile')].map(({ path, place, remedy }) =>
        hit(place, `${path} is lost at a reboot, after which the daemon finds it missing`, remedy),
      ),
  },
  {
    name: 'file-over-directory',
    ...BREAKS_NODE,
    scope: ['MachineConfig'],
    reason: 'A file takes the place of a directory of the image',
    remedy: "Add the file's own name to the path.",
    find: (subject) =>
      filesOf(subject)
        .filter(({ path }) => imageDirectoryAt(pathOnRhcos(path)))
        .map((file) =>
          hit(
            originOf(file, 'path'),
            `${file.path} is a directory on RHCOS, so the daemon cannot write a file in its place`,
          ),
        ),
  },
  {
    name: 'file-below-file',
    ...BREAKS_NODE,
    scope: ['pool'],
    reason: 'An entry lies below a file',
    remedy: 'Rename one of the two.',
    *find({ model: { storage } }) {
      const files = new Map(storage?.files?.map(({ path }) => [pathOnRhcos(path), path]))
      for (const entry of entriesOf(storage)) {
        const above = ancestors(pathOnRhcos(entry.path)).find((path) => files.has(path) || imageFileAt(path))
        if (!above) continue
        yield hit(
          originOf(entry, 'path'),
          `${entry.path} lies below ${files.get(above) ?? above}, which is a file and not a directory`,
        )
      }
    },
  },
  {
    name: 'ignored-drop-in',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: "A file's name lacks the ending that is read in its directory",
    remedy: 'Rename the file.',
    *find(subject) {
      for (const file of filesOf(subject)) {
        const path = pathOnRhcos(file.path)
        const directory = dropInDirectoryAt(posix.dirname(path))
        if (!directory || path.endsWith(directory.ending) || NOT_A_DROP_IN.test(path)) continue
        const message = `${file.path} is ignored, since only files that end in ${directory.ending} are read there`
        yield hit(originOf(file, 'path'), message, directory.hint ?? `End its name with ${directory.ending}.`)
      }
    },
  },
  {
    name: 'runtime-file',
    ...LIKELY_MISTAKE,
    scope: ['pool'],
    reason: 'Something else writes a file too, as with `/etc/hosts`',
    remedy: 'Configure what writes it, and leave the file out.',
    *find(subject) {
      for (const file of filesOf(subject).filter(({ path }) => RUNTIME_FILES.has(path))) {
        const message = `${file.path} is written by ${RUNTIME_FILES.get(file.path)} too, so the daemon may see drift and mark the node Degraded`
        yield hit(originOf(file, 'path'), message)
      }
    },
  },
  {
    name: 'image-file-kept',
    ...BREAKS_NODE,
    scope: ['pool', 'host'],
    reason: 'A file that the image has is given `overwrite: false`',
    remedy: 'Write overwrite: true.',
    find: (subject) =>
      notOverwriting(subject)
        .filter(({ path }) => imageFileAt(path))
        .map((file) =>
          hit(
            originOf(file, 'overwrite'),
            `the image has ${file.path}, so with overwrite: false a new node's boot ends`,
          ),
        ),
  },
  {
    name: 'overwrite-false',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host'],
    reason: 'Any other file is given `overwrite: false`',
    remedy: 'Write overwrite: true.',
    find: (subject) =>
      notOverwriting(subject)
        .filter(({ path }) => !imageFileAt(path))
        .map((file) =>
          hit(
            originOf(file, 'overwrite'),
            `with overwrite: false a new node's boot ends if the image has ${file.path}`,
          ),
        ),
  },
  {
    name: 'overwrite-missing',
    ...LIKELY_MISTAKE,
    scope: ['Ignition'],
    reason: 'A file that CoreOS images have lacks `overwrite: true`',
    remedy: 'Add overwrite: true.',
    find: (subject) =>
      filesOf(subject)
        .filter(({ overwrite, contents }) => !overwrite && contents?.source !== undefined)
        .filter(({ path }) => imageFileAt(path) ?? MAYBE_IMAGE_FILES.includes(path))
        .map((file) => hit(originOf(file), `the boot ends if the image has ${file.path}, as CoreOS images do`)),
  },
  {
    name: 'ignored-for-its-mode',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host'],
    reason: 'A program ignores a file for its mode, as NetworkManager does a keyfile that others can read',
    remedy: 'Correct the mode.',
    *find(subject) {
      for (const file of filesOf(subject)) {
        const { path, mode = FILE_MODE } = file
        const { reader, forbiddenBits = 0, neededBits = 0, mode: right = 0 } = knownFileAt(pathOnRhcos(path)) ?? {}
        const isIgnored = (mode & forbiddenBits) !== 0 || (mode & neededBits) !== neededBits
        // An empty file is there to turn another off.
        if (!isIgnored || bytesOf(file)?.length === 0) continue
        yield hit(
          originOf(file, 'mode'),
          `${reader} ignores ${path}, since it has mode ${octal(mode)}`,
          `Write mode: ${octal(right)}.`,
        )
      }
    },
  },
  {
    name: 'not-executable',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host'],
    reason: 'A unit runs a file that is not executable',
    remedy: 'Write mode: 0755.',
    *find(subject) {
      const unitsByProgram = new Map<string, string>()
      // A unit may make its own program executable.
      for (const { name, text } of unitTextsIn(subject).filter((unit) => !unit.text.includes('chmod'))) {
        for (const [, program = ''] of text.matchAll(EXECUTED)) unitsByProgram.set(pathOnRhcos(program), name)
      }
      for (const file of filesOf(subject)) {
        const { path, mode = FILE_MODE } = file
        const unit = unitsByProgram.get(pathOnRhcos(path))
        if (!unit || (mode & EXECUTABLE) !== 0) continue
        yield hit(originOf(file, 'mode'), `${unit} runs ${path}, which is not executable with mode ${octal(mode)}`)
      }
    },
  },
]
