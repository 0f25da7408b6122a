// What is wrong between the objects of a repository: MachineConfigs, pools and hosts.
import { isIP, SocketAddress } from 'node:net'
import { BUILT_IN_POOL_NAMES, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { below, type Finding, finding, type Place } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import { groupBy } from '../ignition/config.js'
import type { Model } from '../ignition/model.js'
import { originOf } from '../ignition/origin.js'
import { UNIT_DIRECTORY, unitFilesOf } from '../ignition/paths.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { isControlPlane } from '../machineconfig/objects.js'
import { firstReleaseWith, traitsOf } from '../machineconfig/releases.js'
import { addressesIn } from './addresses.js'
import { hostNameIn, isParsed, likelyMistake } from './contents.js'
import { bytesOf, knownFileAt } from './entries.js'
import { isNearlyTheSame } from './machine.js'

export interface Part {
  manifest: Manifest<MachineConfig>
  model: Model
}

const roleOf = ({ manifest }: Part): string | undefined => manifest.metadata.labels?.[KEYS.role]

/** Each file, unit and drop-in that a config gives contents, by its path on the node. */
function contentsIn({ storage, systemd }: Model): Map<string, { entry: object; contents: unknown }> {
  const files = (storage?.files ?? []).filter(({ contents }) => contents?.source !== undefined)
  return new Map<string, { entry: object; contents: unknown }>([
    ...files.map((entry) => [entry.path, { entry, contents: entry.contents?.source }] as const),
    ...unitFilesOf(UNIT_DIRECTORY, systemd?.units).map(
      ({ path, holder, contents }) => [path, { entry: holder, contents }] as const,
    ),
  ])
}

/** Names the winner wherever one MachineConfig overrides another. `parts` are in merge order. */
export function overrideFindings(parts: Part[], release: Release | undefined): Finding[] {
  const entries = parts.flatMap((part) =>
    [...contentsIn(part.model)].map(([path, given]) => ({ path, part, ...given })),
  )
  return [...groupBy(entries, ({ path }) => path).values()].flatMap((rivals) => {
    const winner = rivals.at(-1)
    if (!winner) return []
    return rivals
      .filter(({ contents }) => contents !== winner.contents)
      .map(({ path, part, entry }) => {
        const message = `its ${path} is overridden by ${winner.part.manifest.name}`
        if (traitsOf(release).mergesWorkerFirst || roleOf(winner.part) !== 'worker' || roleOf(part) === 'worker') {
          return finding('note', 'overridden', message, originOf(entry))
        }
        const first = firstReleaseWith(({ mergesWorkerFirst }) => mergesWorkerFirst)
        const remedy = `Give it a name that sorts after ${winner.part.manifest.name}.`
        return finding(
          'warning',
          'overridden',
          `${message}, since before OpenShift ${first} only their names decide`,
          originOf(entry),
          remedy,
        )
      })
  })
}

const takesRole = ({ spec }: Pool, role: string): boolean => selects(spec?.machineConfigSelector, { [KEYS.role]: role })

export function customPoolFindings({ name, value: pool, place, isStored }: Manifest<Pool>): Finding[] {
  // A cluster has taken one that it stores.
  const isCustom = !isStored && !isControlPlane(name) && name !== 'worker'
  if (!pool?.spec?.machineConfigSelector || !isCustom || BUILT_IN_POOL_NAMES.some((role) => takesRole(pool, role)))
    return []
  const message = `pool ${name} does not select the role worker, so a cluster refuses it, or renders it without the files of the kubelet and CRI-O`
  const remedy = `Add worker to its selector, as: {key: ${KEYS.role}, operator: In, values: [worker, ${name}]}`
  return [likelyMistake(below(place, 'spec', 'machineConfigSelector'), message, remedy)]
}

/** A slip in a role label leaves a MachineConfig out of every config, and nothing else would show it. */
export function strayFindings(
  { metadata, name, place, via }: Manifest<MachineConfig>,
  pools: Manifest<Pool>[],
  hasOwnPools: boolean,
): Finding[] {
  const mayTakeIt = ({ value: pool }: Manifest<Pool>): boolean =>
    !pool ||
    selects(pool.spec?.machineConfigSelector, metadata.labels) ||
    pool.spec?.configuration?.name === name ||
    pool.status?.configuration?.name === name
  // The operator that takes it out of another object gives it its role.
  if (pools.some(mayTakeIt) || (via === 'wrapper' && !metadata.labels)) return []
  const role = metadata.labels?.[KEYS.role]
  if (role && !hasOwnPools && !BUILT_IN_POOL_NAMES.some((known) => isNearlyTheSame(known, role))) {
    const remedy = 'To have it checked as a part of its pool, add that pool to the inputs.'
    return [
      finding(
        'note',
        'ignored-object',
        `it applies only if the cluster has a pool for the role ${role}`,
        place,
        remedy,
      ),
    ]
  }
  return [finding('warning', 'ignored-object', 'no pool selects it', place, 'Give it the role label of a pool.')]
}

const LOCAL_ADDRESS = /^(127\.|169\.254\.|fe80:)/i

/** What a host config gives its machine that no other machine may have. A message has `what`, and never `value`. */
function identitiesOf({ storage }: Model): { what: string; value: string; place: Place }[] {
  return (storage?.files ?? []).flatMap((file) => {
    const known = knownFileAt(file.path)
    const bytes = known && bytesOf(file)
    if (!bytes || !isParsed(bytes, known)) return []
    const place = originOf(file, 'contents', 'source')
    const name = known.syntax === 'a host name' && hostNameIn(bytes.toString())
    if (name) return [{ what: 'this hostname', value: name.toLowerCase(), place }]
    return addressesIn(bytes.toString(), known.network)
      .filter(({ address, isOwn, isValid }) => isOwn && isValid && !LOCAL_ADDRESS.test(address))
      .map(({ key, address }) => ({
        what: `the address in ${key} of ${file.path}`,
        // A SocketAddress spells an IPv6 address in one way.
        value: new SocketAddress({ address, family: isIP(address) === 4 ? 'ipv4' : 'ipv6' }).address,
        place,
      }))
  })
}

/** `owners` has the first host of each identity, and gains those of this one. */
export function repeatedIdentities(host: string, model: Model, owners: Map<string, string>): Finding[] {
  return identitiesOf(model).flatMap(({ what, value, place }) => {
    const owner = owners.get(value) ?? host
    owners.set(value, owner)
    return owner === host ? [] : [likelyMistake(place, `host ${owner} has ${what} too`, 'Give each host its own.')]
  })
}
