// The reasons for which the operator of some release says Upgradeable=False, judged before that release runs.
import { conditionIn } from '../cluster/operators.js'
import { finding, type Finding } from '../core/finding.js'
import { shellWord, some } from '../core/wording.js'
import { traitsOf, type UpgradeGate } from '../machineconfig/releases.js'
import type { Step } from '../retirement/capabilities.js'
import type { Situation } from './facts.js'

const RHEL_NODE = { label: 'node.openshift.io/os_id', value: 'rhel' }

const blocker = (message: string, remedy: string): Finding =>
  finding('warning', 'operator-blocks', message, undefined, remedy)

/** The operator's message is not repeated, since that of a pool can quote a file. */
function poolsWith(type: string, what: string, { pools = [] }: Situation): Finding[] {
  return pools
    .filter(({ object }) => conditionIn(object?.status?.conditions, type)?.status === 'True')
    .map(({ name }) => {
      const remedy = `${type === 'Updating' ? 'Wait for it. Its progress' : 'Fix the cause, which'} is shown by: machine-config-server why ${shellWord(`pool/${name}`)}`
      const code = type === 'Updating' ? 'operator-blocks' : 'pool-degraded'
      return { ...finding('warning', code, `pool ${name} ${what}`, undefined, remedy), pool: name }
    })
}

function cgroupV1({ operator }: Situation): Finding[] {
  if (!operator.gates?.ClusterOnCgroupV1?.isClosed) return []
  const remedy = 'Set cgroupMode to v2, which reboots every node: oc edit nodes.config cluster'
  return [blocker('the cluster uses cgroup v1, which OpenShift 4.19 has removed', remedy)]
}

function rhelNodes({ members = [] }: Situation): Finding[] {
  const names = members
    .filter(({ node }) => node.labels[RHEL_NODE.label] === RHEL_NODE.value)
    .map(({ node }) => node.name)
  if (names.length === 0) return []
  const remedy = 'Add RHCOS nodes in their place. Then drain and remove the RHEL nodes, which ends their pods.'
  return [blocker(`node ${some(names.sort())} runs package-based RHEL, and OpenShift 4.19 needs RHCOS`, remedy)]
}

function reservedImagePolicy({ operator }: Situation): Finding[] {
  if (!operator.gates?.ConflictingClusterImagePolicy?.isClosed) return []
  const remedy = 'Apply it under another name, and then delete the one named openshift.'
  return [blocker('a ClusterImagePolicy is named openshift, and OpenShift 4.21 takes that name for its own', remedy)]
}

/** A gate that `passes` is about the state of this moment, and so can block only the next upgrade. */
const GATES: Record<UpgradeGate, { find: (situation: Situation) => Finding[]; passes?: true }> = {
  DegradedPool: { find: (situation) => poolsWith('Degraded', 'is Degraded', situation), passes: true },
  PoolUpdating: { find: (situation) => poolsWith('Updating', 'is updating', situation), passes: true },
  InterruptedBuild: {
    find: (situation) => poolsWith('BuildInterrupted', 'has a build that was interrupted', situation),
    passes: true,
  },
  ClusterOnCgroupV1: { find: cgroupV1 },
  RHELNodes: { find: rhelNodes },
  ConflictingClusterImagePolicy: { find: reservedImagePolicy },
}

/** A gate that the step before has too blocks only that one. */
function gatesAt({ number, from }: Step, before: Step | undefined): UpgradeGate[] {
  const earlier = before ? traitsOf(before.from).upgradeGates : []
  return traitsOf(from).upgradeGates.filter((gate) => (GATES[gate].passes ? number === 1 : !earlier.includes(gate)))
}

function saidByOperator({ operator }: Situation): Finding[] {
  const { status, reason, message } = conditionIn(operator.conditions, 'Upgradeable') ?? {}
  if (status !== 'False') return []
  const said = [`the ClusterOperator machine-config says Upgradeable=False`, reason, message].filter(Boolean).join(': ')
  return [finding('warning', 'operator-blocks', said)]
}

export const closedGatesAt = (step: Step, situation: Situation, before?: Step): Finding[] => [
  ...(step.number === 1 ? saidByOperator(situation) : []),
  ...gatesAt(step, before).flatMap((gate) => GATES[gate].find(situation)),
]

/** For the next upgrade, the running operator has looked at its gates itself. */
export function whyGatesAreUnknown(step: Step, { operator, origin }: Situation, before?: Step): string[] {
  if (step.number === 1 || origin === 'repository') return []
  return gatesAt(step, before).flatMap((gate) => operator.gates?.[gate]?.unknown ?? [])
}
