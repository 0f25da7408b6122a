// Rules about how MachineConfigs come together in a pool, and how hosts do beside each other.
import { BUILT_IN_POOL_NAMES, KEYS, type Pool } from '../../../schemas/kubernetes.js'
import { normalAddress } from '../../core/addresses.js'
import { below, type Place } from '../../core/finding.js'
import { groupBy } from '../../core/lists.js'
import { originOf } from '../../ignition/origin.js'
import { UNIT_DIRECTORY, unitFilesOf } from '../../ignition/paths.js'
import { selects } from '../../kubernetes/selector.js'
import { isControlPlane, isGenerated, runsRhel10 } from '../../machineconfig/objects.js'
import { compressionMistakes, filesWithoutSource, releaseRefusals } from '../../machineconfig/release-refusals.js'
import { firstReleaseWith, traitsOf } from '../../machineconfig/releases.js'
import { addressesIn } from '../addresses.js'
import { contentsIn, type FileContents } from '../parts.js'
import { hit, LIKELY_MISTAKE, OPERATOR_REJECTS, type Part, type Rule, type Subject } from '../rule.js'
import { hostNameIn, isParsed } from '../syntax.js'

const DEFAULT_RUNTIME = /^[ \t]*default_runtime[ \t]*=[ \t]*["'](\w+)/m
const LOCAL_ADDRESS = /^(127\.|169\.254\.|fe80:)/i

const roleOf = ({ manifest }: Part): string | undefined => manifest.metadata.labels?.[KEYS.role]
const takesRole = ({ spec }: Pool, role: string): boolean => selects(spec?.machineConfigSelector, { [KEYS.role]: role })

/** Each file, unit and drop-in that a MachineConfig gives contents. */
function writtenBy(part: Part): { path: string; part: Part; entry: object; contents: unknown }[] {
  const { storage, systemd } = part.model
  const files = (storage?.files ?? []).filter(({ contents }) => contents?.source !== undefined)
  return [
    ...files.map((entry) => ({ path: entry.path, part, entry, contents: entry.contents?.source })),
    ...unitFilesOf(UNIT_DIRECTORY, systemd?.units).map(({ path, holder, contents }) => ({
      path,
      part,
      entry: holder,
      contents,
    })),
  ]
}

/** What a host config gives its machine that no other machine may have. A message has `what`, and never `value`. */
function identitiesOf(subject: Subject): { what: string; value: string; place: Place }[] {
  return contentsIn(subject).flatMap(({ path, bytes, known, place }) => {
    if (!known || !isParsed(bytes, known)) return []
    const name = known.syntax === 'a host name' && hostNameIn(bytes.toString())
    if (name) return [{ what: 'this hostname', value: name.toLowerCase(), place }]
    return addressesIn(bytes.toString(), known.network)
      .filter(({ address, isOwn, isValid }) => isOwn && isValid && !LOCAL_ADDRESS.test(address))
      .map(({ key, address }) => ({ what: `the address in ${key} of ${path}`, value: normalAddress(address), place }))
  })
}

export const POOL_RULES: Rule[] = [
  {
    name: 'not-in-release',
    ...OPERATOR_REJECTS,
    scope: ['pool'],
    reason: 'The known release lacks a spec, a kernel type or an extension, or does not unpack gzip',
    remedy: 'Leave it out, or upgrade first.',
    find: ({ parts, release }) => parts.flatMap(({ manifest, model }) => releaseRefusals(manifest, model, release)),
  },
  {
    name: 'inherited-gzip',
    ...OPERATOR_REJECTS,
    scope: ['pool'],
    reason: 'An entry overrides a gzipped file and names no compression. Without a known release, that is a note',
    remedy: 'Write compression under its contents.',
    find: ({ parts, release }) =>
      compressionMistakes(
        parts.map(({ model }) => model),
        release,
      ),
  },
  {
    name: 'file-without-contents',
    ...OPERATOR_REJECTS,
    scope: ['pool'],
    reason: "No MachineConfig gives a file contents. Without the operator's own MachineConfigs, that is a warning",
    remedy: 'Give it contents, such as source: "data:,", or write overwrite: false.',
    find: ({ model, parts, release }) =>
      filesWithoutSource(
        model,
        release,
        parts.some(({ manifest }) => isGenerated(manifest.metadata)),
      ),
  },
  {
    name: 'runc-on-rhel-10',
    ...OPERATOR_REJECTS,
    scope: ['pool'],
    reason: 'runc is the default runtime of a pool that runs RHEL 10',
    remedy: 'Use crun, which reboots the pool.',
    *find(subject) {
      if (!runsRhel10(subject.pool?.value)) return
      const runtimeOf = ({ bytes }: FileContents): string | undefined => DEFAULT_RUNTIME.exec(bytes.toString())?.[1]
      // Of CRI-O's drop-ins, the last by name that sets the runtime counts.
      const dropIns = contentsIn(subject).filter(({ path }) => path.startsWith('/etc/crio/crio.conf.d/'))
      const last = dropIns.toSorted((a, b) => (a.path < b.path ? -1 : 1)).findLast(runtimeOf)
      if (!last || runtimeOf(last) !== 'runc') return
      yield hit(
        last.place,
        `${last.path} makes runc the default runtime, which the RHEL 10 of pool ${subject.pool?.name} does not have`,
      )
    },
  },
  {
    name: 'overridden',
    code: 'overridden',
    severity: 'note',
    scope: ['pool'],
    reason:
      "One MachineConfig overrides another's file or unit. It is a warning if `worker` wins over a custom pool, as it can before 4.15",
    remedy: 'If that is not meant, rename or remove one of the two entries.',
    *find({ parts, release }) {
      const first = firstReleaseWith(({ mergesWorkerFirst }) => mergesWorkerFirst)
      for (const rivals of groupBy(parts.flatMap(writtenBy), ({ path }) => path).values()) {
        const { part: winner, contents: winning } = rivals.at(-1) ?? {}
        for (const { path, part, entry } of rivals.filter(({ contents }) => contents !== winning)) {
          const name = winner?.manifest.name
          const message = `its ${path} is overridden by ${name}`
          const losesByName =
            !traitsOf(release).mergesWorkerFirst && winner && roleOf(winner) === 'worker' && roleOf(part) !== 'worker'
          const byName = `${message}, since before OpenShift ${first} only their names decide`
          if (losesByName)
            yield { ...hit(originOf(entry), byName, `Give it a name that sorts after ${name}.`), severity: 'warning' }
          else yield hit(originOf(entry), message)
        }
      }
    },
  },
  {
    name: 'pool-without-worker',
    ...LIKELY_MISTAKE,
    scope: ['pool'],
    reason: 'A custom pool does not select the role `worker`',
    remedy: 'Add worker to its selector.',
    *find({ pool }) {
      // A cluster has taken one that it stores.
      if (!pool?.value?.spec?.machineConfigSelector || pool.isStored || isControlPlane(pool.name)) return
      const { name, value, place } = pool
      if (name === 'worker' || BUILT_IN_POOL_NAMES.some((role) => takesRole(value, role))) return
      const message = `pool ${name} does not select the role worker, so a cluster refuses it, or renders it without the files of the kubelet and CRI-O`
      const remedy = `Add worker to its selector, as: {key: ${KEYS.role}, operator: In, values: [worker, ${name}]}`
      yield hit(below(place, 'spec', 'machineConfigSelector'), message, remedy)
    },
  },
  {
    name: 'shared-identity',
    ...LIKELY_MISTAKE,
    scope: ['hosts'],
    reason: 'Two hosts have one hostname or address',
    remedy: 'Give each host its own.',
    *find(subject) {
      if (!subject.host) return
      const { name, owners } = subject.host
      for (const { what, value, place } of identitiesOf(subject)) {
        if (!owners.has(value)) owners.set(value, name)
        if (owners.get(value) !== name) yield hit(place, `host ${owners.get(value)} has ${what} too`)
      }
    },
  },
]
