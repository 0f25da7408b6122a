import { OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { causeOf } from '../../core/errors.js'
import { hasStatus } from '../../kubernetes/api.js'
import type { Doubt } from '../usage.js'

// Why the requests to the stock server cannot be seen.

export const PODS_NOT_LISTED: Doubt = { problem: "the stock server's pods have not been listed yet" }

export const NO_SERVER: Doubt = {
  problem: `no Machine Config Server pod runs in ${OPERATOR_NAMESPACE}, so there is no log to follow`,
  remedy: 'Check the DaemonSet machine-config-server in that namespace.',
  isFault: true,
}

export const cannotListPods = (cause: string): Doubt => ({
  problem: `it is not known whether a stock server answers requests, because its pods cannot be listed: ${cause}`,
  remedy: `Let the role list and watch pods, and get pods/log, in ${OPERATOR_NAMESPACE}.`,
  isFault: true,
})

export const logNotRead = (pod: string): Doubt => ({ problem: `the log of the stock pod ${pod} has not been read yet` })

export const cannotReadLog = (pod: string, error: unknown): Doubt => ({
  problem: `the log of the stock pod ${pod} cannot be read: ${causeOf(error)}`,
  remedy: hasStatus(error, 403)
    ? `Let the role get pods/log in ${OPERATOR_NAMESPACE}.`
    : `Find out why \`oc logs -n ${OPERATOR_NAMESPACE} ${pod} --timestamps\` does not give that log.`,
  isFault: true,
})
