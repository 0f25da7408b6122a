import * as z from 'zod'
import { metadata } from './kubernetes.js'

const text = z.string().optional()

export const node = z.object({
  metadata: metadata.extend({
    // A dump may have been stripped of it.
    resourceVersion: z.string().default(''),
    creationTimestamp: text,
    managedFields: z.array(z.object({ time: text, fieldsV1: z.unknown().optional() })).optional(),
  }),
  spec: z.object({ unschedulable: z.boolean().optional() }).optional(),
  status: z
    .object({
      addresses: z.array(z.object({ type: z.string(), address: z.string() })).optional(),
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).optional(),
      nodeInfo: z.object({ kubeletVersion: text }).optional(),
    })
    .optional(),
})

/** The first owner of a rendered config is its pool. */
export const ownedObject = z.object({
  metadata: z.object({ ownerReferences: z.array(z.object({ name: z.string() })).optional() }),
})

export type KubernetesNode = z.infer<typeof node>
