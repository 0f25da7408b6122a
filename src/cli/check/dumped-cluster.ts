import { basename } from 'node:path'
import { describeSome, type Finding } from '../../core/finding.js'
import { kubernetesOf, nameOf } from '../../core/release.js'
import { plural } from '../../core/wording.js'
import type { Fleet } from '../../nodes/node-facts.js'
import { NO_CLUSTER } from '../../report/facts.js'
import { givenRelease, runningReleaseOf, type RunningRelease } from '../../retirement/cluster-version.js'
import {
  listMachineSets,
  machineSetsOf,
  type MachineSetFacts,
  type MachineSets,
} from '../../retirement/machine-sets.js'
import { readDumpedUsage } from '../../retirement/usage/dumped.js'
import { readUsage } from '../../retirement/usage/read.js'
import { usageStoreFor } from '../../retirement/usage/stores.js'
import type { Usage } from '../../retirement/usage/usage.js'
import type { ReadInputs } from '../../sources/read-inputs.js'
import type { ClusterFacts, ClusterQuestion } from './cluster-facts.js'
import { gatherDump, type Dump, type Dumped } from './dump.js'
import type { PolicyConfigMaps } from './policy.js'

const MOST_DESCRIBED = 3

const whyUnread = (errors: Finding[]): string | undefined =>
  errors.length > 0 ? `a part of the dump cannot be read: ${describeSome(errors, MOST_DESCRIBED)}` : undefined

const hasAny = ({ wasGathered, errors }: Dumped<unknown>): boolean => wasGathered || errors.length > 0

function releaseIn({ items, errors }: Dump['clusterVersions']): RunningRelease {
  if (items.length > 0) return runningReleaseOf(items.at(-1))
  const why = whyUnread(errors) ?? 'the inputs have no ClusterVersion'
  return { ok: false, findings: errors, why: `--payload-version is not given, and ${why}` }
}

/** No object has the version of the API server, but each release has its own. */
function fleetIn({ nodes }: Dump, running: RunningRelease): Fleet {
  if (nodes.items.length === 0) return { unknown: whyUnread(nodes.errors) ?? 'the inputs have no Nodes' }
  const kubernetes = running.ok ? kubernetesOf(running.value.release) : undefined
  return { nodes: nodes.items, apiServerVersion: kubernetes && `v${nameOf(kubernetes)}` }
}

function whyNodesAreIncomplete({ items, errors }: Dump['nodes'], { snapshot }: ReadInputs): string | undefined {
  if (items.length === 0) return undefined
  const counted = snapshot.pools.reduce((sum, { value }) => sum + (value?.status?.machineCount ?? 0), 0)
  const tooFew = `the pools count ${plural(counted, 'node')}, but the inputs have only ${items.length}`
  return whyUnread(errors) ?? (counted > items.length ? tooFew : undefined)
}

/** A must-gather names each file after its object. */
const unreadMachineSet = ({ file = '', message }: Finding): MachineSetFacts => ({
  name: basename(file, '.yaml'),
  unknown: `its file ${message}`,
})

function machineSetsIn({ machineSets, secrets }: Dump): MachineSets {
  if (!hasAny(machineSets)) return { unknown: 'the inputs have none' }
  const read = listMachineSets(machineSetsOf(machineSets.items, secrets.items))
  return { machineSets: [...read, ...machineSets.errors.map(unreadMachineSet)] }
}

/** A usage record shows that there is an install, whose policy may be in a namespace that was not gathered. */
function policiesIn({ policies, usageRecords }: Dump): PolicyConfigMaps {
  const showsThatNoneExists = policies.wasGathered && usageRecords.items.length === 0
  const unseen = whyUnread(policies.errors) ?? (showsThatNoneExists ? undefined : 'the inputs have no deployed one')
  return { found: policies.items, unseen }
}

/** A repository can have MachineSets and a policy, but none of these. */
const isRepository = ({ nodes, clusterVersions, usageRecords, pods }: Dump): boolean =>
  ![nodes, clusterVersions, usageRecords, pods].some(hasAny)

async function usageIn(dump: Dump, { stateDir, isPool }: ClusterQuestion, takenAt: number | undefined): Promise<Usage> {
  const { usageRecords, pods, logs } = dump
  const store = usageStoreFor(stateDir, undefined)
  if (isRepository(dump)) return readUsage(store)
  const configMap = usageRecords.items.at(-1)
  const usage = await readDumpedUsage({ configMap, store, pods: pods.items, logs, takenAt }, isPool)
  // What cannot be read may be a record or a server that has seen more.
  const problem = whyUnread([...pods.errors, ...(configMap || store ? [] : usageRecords.errors)])
  return problem ? { ...usage, problem, remedy: undefined } : usage
}

export async function readDumpedCluster(inputs: ReadInputs, question: ClusterQuestion): Promise<ClusterFacts> {
  const dump = await gatherDump(inputs)
  const isWritten = isRepository(dump)
  const dumpedRelease = releaseIn(dump.clusterVersions)
  const running = question.payloadVersion ? givenRelease(question.payloadVersion) : dumpedRelease
  // A record that is given beside the dump may be newer.
  const takenAt = question.stateDir === undefined ? dump.takenAt : undefined
  const whyNotNodes = whyNodesAreIncomplete(dump.nodes, inputs)
  return {
    running,
    fleet: isWritten ? NO_CLUSTER : fleetIn(dump, dumpedRelease.ok ? dumpedRelease : running),
    machineSets: isWritten && !hasAny(dump.machineSets) ? undefined : machineSetsIn(dump),
    usage: await usageIn(dump, question, takenAt),
    takenAt,
    isRepository: isWritten,
    policies: policiesIn(dump),
    notChecked: whyNotNodes ? [{ subject: 'nodes', why: whyNotNodes }] : [],
  }
}
