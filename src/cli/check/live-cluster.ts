import { causeOf } from '../../core/errors.js'
import type { Api } from '../../kubernetes/api.js'
import { watchFleet } from '../../nodes/fleet.js'
import { givenRelease, watchRelease, type RunningRelease } from '../../retirement/cluster-version.js'
import { watchMachineSets } from '../../retirement/machine-set-watch.js'
import { readClusterUsage } from '../../retirement/usage/read.js'
import { usageStoreFor } from '../../retirement/usage/stores.js'
import { eventually, SILENT } from '../inputs.js'
import type { ClusterFacts, ClusterQuestion } from './cluster-facts.js'
import { DEPLOYED_POLICIES, type PolicyConfigMaps } from './policy.js'

/** The first thing that a watch learns. */
async function firstOf<Watch extends { close: () => void }, T>(
  watch: Watch,
  get: (watch: Watch) => T | undefined,
): Promise<T> {
  const value = await eventually(() => get(watch))
  watch.close()
  return value
}

async function readRelease(api: Api, payloadVersion: string | undefined): Promise<RunningRelease> {
  if (payloadVersion) return givenRelease(payloadVersion)
  return firstOf(watchRelease(api, SILENT), (watch) => watch.running())
}

async function readPolicies(api: Api): Promise<PolicyConfigMaps> {
  const policies: PolicyConfigMaps = { found: [] }
  for (const { namespace, name } of DEPLOYED_POLICIES) {
    try {
      const configMap = await api.find(`/api/v1/namespaces/${namespace}/configmaps/${name}`)
      if (configMap) policies.found.push(configMap)
    } catch (error) {
      policies.unseen ??= `the deployed one cannot be read: ${causeOf(error)}`
    }
  }
  return policies
}

export async function readLiveCluster(api: Api, question: ClusterQuestion): Promise<ClusterFacts> {
  const [running, fleet, machineSets, usage, policies] = await Promise.all([
    readRelease(api, question.payloadVersion),
    firstOf(watchFleet(api, SILENT), (watch) => watch.fleet()),
    firstOf(watchMachineSets(api, SILENT), (watch) => watch.machineSets()),
    readClusterUsage(api, usageStoreFor(question.stateDir, api), question.isPool),
    readPolicies(api),
  ])
  return { running, fleet, machineSets, usage, isRepository: false, policies, notChecked: [] }
}
