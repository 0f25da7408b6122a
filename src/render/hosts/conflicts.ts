import { finding, firstOfEachFile, isError, type Finding } from '../../core/finding.js'
import { some } from '../../core/wording.js'
import { isBlank } from '../../ignition/config.js'
import { TranslationContext } from '../../ignition/context.js'
import { merge3 } from '../../ignition/merge.js'
import type { Model } from '../../ignition/model.js'
import { originOf } from '../../ignition/origin.js'
import { ancestors, pathOnRhcos } from '../../ignition/paths.js'
import { validateMerged } from '../../ignition/validate/index.js'
import { namedEntriesOf, type Entry } from '../entries.js'
import type { Host } from './hosts.js'

// The daemon compares a node's files and units with its pool's config, and marks the node Degraded if they differ.

/** What a host is compared with. A PoolConfig is one. */
export interface PoolOutline {
  outline: Model
  recipe: { pool: string }
}

/** The paths that a pool's config takes. */
interface Footprint {
  /** Everything but directories. */
  leaves: Map<string, Entry>
  /** Each directory, with one entry that needs it. */
  directories: Map<string, Entry>
}

const footprints = new WeakMap<PoolOutline, Footprint>()

function footprintOf(pool: PoolOutline): Footprint {
  const known = footprints.get(pool)
  if (known) return known
  const footprint: Footprint = { leaves: new Map(), directories: new Map() }
  for (const entry of namedEntriesOf(pool.outline)) {
    const path = pathOnRhcos(entry.path)
    const taken = entry.kind === 'directory' ? footprint.directories : footprint.leaves
    taken.set(path, entry)
    for (const directory of ancestors(path)) footprint.directories.set(directory, entry)
  }
  footprints.set(pool, footprint)
  return footprint
}

/** A unit that only carries drop-ins leaves the pool's unit as it is. */
function setsSomething({ kind, value }: Entry): boolean {
  return kind !== 'unit' || [value.contents, value.enabled, value.mask].some((field) => field !== undefined)
}

/** Returns a function that finds what the entry would collide with in a pool. */
function collisionFinder(entry: Entry): (pool: PoolOutline) => Entry | undefined {
  const path = pathOnRhcos(entry.path)
  const pathAndParents = [path, ...ancestors(path)]
  return (pool) => {
    const { leaves, directories } = footprintOf(pool)
    const taken = pathAndParents.find((candidate) => leaves.has(candidate))
    if (taken) return leaves.get(taken)
    return entry.kind === 'directory' ? undefined : directories.get(path)
  }
}

function poolsInWords(pools: PoolOutline[]): string {
  const names = pools.map(({ recipe }) => recipe.pool)
  return `${pools.length === 1 ? 'pool' : 'pools'} ${some(names)}`
}

function conflictsOfEntry(host: Host, entry: Entry, pools: PoolOutline[]): Finding[] {
  const collisionIn = collisionFinder(entry)
  const affected = pools.filter(collisionIn)
  const other = affected[0] && collisionIn(affected[0])
  if (!other) return []
  const writer = originOf(other.value).object ?? 'the server'
  const subject = other.name === entry.name ? entry.name : `${entry.name} in conflict with ${other.name}`
  const message =
    `host ${host.name} sets ${subject}, which ${writer} sets for ${poolsInWords(affected)}; ` +
    'the daemon would report drift'
  const remedy =
    'Use another path or a drop-in of its own. Moving it from the pool into each host config works too, but removes it from running nodes and reboots them.'
  return [finding('error', 'invalid-host', message, originOf(entry.value), remedy)]
}

/** A mount point needs its path as a directory does. */
function mountPointsOf({ storage }: Model): Entry[] {
  return (storage?.filesystems ?? []).flatMap(({ path, ...filesystem }): Entry[] =>
    path ? [{ kind: 'directory', name: path, path, value: { ...filesystem, path } }] : [],
  )
}

function devicesOf({ storage = {} }: Model): Model | undefined {
  const { disks, raid, luks, filesystems } = storage
  const devices = { disks, raid, luks, filesystems }
  return isBlank(devices) ? undefined : { ignition: {}, storage: devices }
}

/** The host's disks are merged with the pool's, and valid ones can merge into an invalid one. */
function conflictsOfDevices(host: Host, pools: PoolOutline[]): Finding[] {
  const ofHost = devicesOf(host.model)
  if (!ofHost) return []
  return pools.flatMap((pool) => {
    const ofPool = devicesOf(pool.outline)
    if (!ofPool) return []
    const context = new TranslationContext(undefined, 'rhcos')
    validateMerged(merge3(ofPool, ofHost), context)
    return context.findings.filter(isError).map((found): Finding => {
      const message = `with the disks of host ${host.name} and of its pool: ${found.message}`
      return { ...found, code: 'invalid-host', message }
    })
  })
}

/** An error for each part of the host's config that cannot be added to one of these pools. */
export function conflictsOf(host: Host, pools: PoolOutline[]): Finding[] {
  const entries = [...namedEntriesOf(host.model).filter(setsSomething), ...mountPointsOf(host.model)]
  const ofEntries = entries.flatMap((entry) => conflictsOfEntry(host, entry, pools))
  return firstOfEachFile([...ofEntries, ...conflictsOfDevices(host, pools)])
}
