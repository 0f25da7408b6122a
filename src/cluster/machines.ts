// The objects that a machine leaves on its way to becoming a Node.
import * as z from 'zod'
import { conditions } from '../../schemas/kubernetes.js'
import { type ApiResource, checkedBy, mapped } from '../kubernetes/objects.js'
import { type BootSource, HOST_SOURCES, MACHINE_SOURCES } from './boot-sources.js'
import { conditionIn } from './operators.js'

export interface MachineFacts {
  name: string
  phase?: string
  created?: string
  /** When it got its present phase, as nearly as the object tells. */
  since?: string
  node?: string
  /** Its IP addresses and host names. */
  addresses: string[]
  source: BootSource
}

export interface HostFacts {
  name: string
  /** The Machine that has taken it. */
  machine?: string
  /** Its IP addresses, its host name and its MAC address. */
  addresses: string[]
  state?: string
  errorType?: string
  source: BootSource
}

/** A kubelet's certificate signing request. */
export interface SigningRequest {
  name: string
  /** The Node that it is for. */
  node?: string
  created?: string
  /** A kubelet needs the `client` one to make its Node, and asks for the `serving` one after that. */
  purpose: 'client' | 'serving' | undefined
  state: 'Pending' | 'Approved' | 'Denied' | 'Failed'
}

const text = z.string().optional()
const named = z.object({ name: text }).optional()
const identity = z.object({ name: z.string(), creationTimestamp: text })

const machine = z.object({
  metadata: identity,
  status: z
    .object({
      phase: text,
      lastUpdated: text,
      nodeRef: named,
      addresses: z.array(z.object({ address: z.string() })).optional(),
      conditions: z.array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: text })).optional(),
    })
    .optional(),
})

const host = z.object({
  metadata: identity,
  spec: z.object({ consumerRef: named, bootMACAddress: text }).optional(),
  status: z
    .object({
      errorType: text,
      provisioning: z.object({ state: text }).optional(),
      hardware: z.object({ hostname: text, nics: z.array(z.object({ ip: text })).optional() }).optional(),
    })
    .optional(),
})

const signingRequest = z.object({
  metadata: identity,
  spec: z.object({ signerName: text, request: z.string() }),
  status: z.object({ conditions }).optional(),
})

const PURPOSES = new Map<string | undefined, SigningRequest['purpose']>([
  ['kubernetes.io/kube-apiserver-client-kubelet', 'client'],
  ['kubernetes.io/kubelet-serving', 'serving'],
])

const NODE_USER = 'system:node:'
const PEM_MARKS = /-----[^-]+-----/g

/** The subject's common name is the user of the Node. In DER, its length is the byte before it. */
function nodeNamedIn(request: string): string | undefined {
  const der = Buffer.from(Buffer.from(request, 'base64').toString().replace(PEM_MARKS, ''), 'base64')
  const start = der.indexOf(NODE_USER)
  return start > 0 ? der.toString('utf8', start + NODE_USER.length, start + der.readUInt8(start - 1)) : undefined
}

export const MACHINES: ApiResource<MachineFacts> = {
  ...MACHINE_SOURCES,
  read: mapped(checkedBy(machine), ({ metadata, status = {} }, located) => {
    const exists = status.conditions?.find(({ type, status: state }) => type === 'InstanceExists' && state === 'True')
    return {
      name: metadata.name,
      phase: status.phase,
      created: metadata.creationTimestamp,
      since: exists?.lastTransitionTime ?? status.lastUpdated ?? metadata.creationTimestamp,
      node: status.nodeRef?.name,
      addresses: (status.addresses ?? []).map(({ address }) => address),
      source: MACHINE_SOURCES.sourceOf(located),
    }
  }),
}

export const HOSTS: ApiResource<HostFacts> = {
  ...HOST_SOURCES,
  read: mapped(checkedBy(host), ({ metadata, spec, status }, located) => {
    const { hostname, nics = [] } = status?.hardware ?? {}
    return {
      name: metadata.name,
      machine: spec?.consumerRef?.name,
      addresses: [hostname, spec?.bootMACAddress, ...nics.map(({ ip }) => ip)].flatMap((address) => address || []),
      state: status?.provisioning?.state,
      errorType: status?.errorType,
      source: HOST_SOURCES.sourceOf(located),
    }
  }),
}

export const SIGNING_REQUESTS: ApiResource<SigningRequest> = {
  apiVersion: 'certificates.k8s.io/v1',
  kind: 'CertificateSigningRequest',
  read: mapped(checkedBy(signingRequest), ({ metadata, spec, status }) => ({
    name: metadata.name,
    node: nodeNamedIn(spec.request),
    created: metadata.creationTimestamp,
    purpose: PURPOSES.get(spec.signerName),
    state:
      (['Denied', 'Failed', 'Approved'] as const).find((type) => conditionIn(status?.conditions, type)) ?? 'Pending',
  })),
}
