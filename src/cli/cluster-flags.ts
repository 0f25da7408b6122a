import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { Option } from 'commander'
import { UserError } from '../core/errors.js'
import { Api } from '../kubernetes/api.js'
import { isInPod } from '../kubernetes/credentials.js'

// How every command that reads a cluster finds it.

export interface ClusterFlags {
  kubeconfig?: string
  context?: string
}

const NO_CLUSTER_NAMED =
  'no cluster is named: give --kubeconfig, set KUBECONFIG, or log in so that ~/.kube/config exists'

export const clusterOptions = (): Option[] => [
  new Option('--kubeconfig <file>', 'how to reach the cluster (default: ~/.kube/config)').env('KUBECONFIG'),
  new Option('--context <name>', "the kubeconfig's context to use (default: its current one)"),
]

function findKubeconfig({ kubeconfig }: ClusterFlags): string | undefined {
  if (kubeconfig) return kubeconfig
  const usual = join(homedir(), '.kube/config')
  return existsSync(usual) ? usual : undefined
}

/** Whether `connectToCluster` has anything to try. */
export const canFindCluster = (flags: ClusterFlags): boolean => findKubeconfig(flags) !== undefined || isInPod()

/** Connects as kubectl would: by --kubeconfig or KUBECONFIG, else ~/.kube/config, else the pod's service account. */
export async function connectToCluster(flags: ClusterFlags): Promise<Api> {
  if (!canFindCluster(flags)) throw new UserError(NO_CLUSTER_NAMED, 2)
  return Api.connect(findKubeconfig(flags), flags.context)
}

/** A server in a pod uses its service account, even if the image has a ~/.kube/config. */
export async function connectAsServer(flags: ClusterFlags): Promise<Api> {
  const usesAccount = isInPod() && flags.context === undefined
  return Api.connect(usesAccount ? flags.kubeconfig : findKubeconfig(flags), flags.context)
}
