import * as z from 'zod'

export const GROUP = 'machineconfiguration.openshift.io'
export const API_VERSION = `${GROUP}/v1`
export const OPERATOR_NAMESPACE = 'openshift-machine-config-operator'
/** Every cluster has these pools. */
export const BUILT_IN_POOL_NAMES = ['master', 'worker']
export const MACHINE_API_NAMESPACE = 'openshift-machine-api'
export const USAGE_CONFIG_MAP = 'machine-config-server-usage'
export const CONTROLLER_CONFIG_NAME = 'machine-config-controller'

/** Labels and annotations of the Machine Config Operator, and our own. */
export const KEYS = {
  role: `${GROUP}/role`,
  nameSuffix: `${GROUP}/mc-name-suffix`,
  generated: `${GROUP}/generated-by-controller-version`,
  preBuiltImage: `${GROUP}/pre-built-image`,
  layeringEnabled: `${GROUP}/layering-enabled`,
  currentConfig: `${GROUP}/currentConfig`,
  desiredConfig: `${GROUP}/desiredConfig`,
  firstPivotConfig: `${GROUP}/firstPivotConfig`,
  currentImage: `${GROUP}/currentImage`,
  desiredImage: `${GROUP}/desiredImage`,
  state: `${GROUP}/state`,
  reason: `${GROUP}/reason`,
  desiredDrain: `${GROUP}/desiredDrain`,
  lastAppliedDrain: `${GROUP}/lastAppliedDrain`,
  release: `${GROUP}/release-image-version`,
  hold: `${GROUP}/hold`,
  host: 'machine-config-server/host',
  macs: 'machine-config-server/macs',
  ignore: 'machine-config-server/ignore',
} as const

/** A DNS subdomain, which is what most kinds take as a name. */
export const OBJECT_NAME = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/
export const LABEL_VALUE = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i

const text = z.string().optional()
const texts = z.array(z.string()).optional()
const textMap = z.record(z.string(), z.string()).optional()
const named = z.object({ name: text }).optional()
export const conditions = z
  .array(z.object({ type: z.string(), status: z.string(), reason: text, message: text }))
  .optional()
// Go's decoder skips line breaks.
const LINE_BREAKS = /[\r\n]/g
const bytes = z
  .string()
  .transform((base64) => base64.replace(LINE_BREAKS, ''))
  .pipe(z.base64())
  .optional()

export const metadata = z.object({
  name: z.string().min(1),
  labels: textMap,
  annotations: textMap,
  ownerReferences: z.array(z.object({ kind: text, name: text })).optional(),
})

export const labelSelector = z.strictObject({
  matchLabels: textMap,
  matchExpressions: z
    .array(
      z.strictObject({ key: z.string(), operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']), values: texts }),
    )
    .optional(),
})

export const machineConfigSpec = z.object({
  config: z.unknown().optional(),
  kernelArguments: texts,
  extensions: texts,
  fips: z.boolean().optional(),
  kernelType: text,
  osImageURL: text,
  baseOSExtensionsContainerImage: text,
})
export const machineConfig = z.object({ apiVersion: text, kind: text, metadata, spec: machineConfigSpec.optional() })

const SAFE_IN_URLS_AND_FILE_NAMES = /^[a-z\d][\w.-]{0,252}$/i
export const poolName = z.string().regex(SAFE_IN_URLS_AND_FILE_NAMES, 'must be letters, digits, dashes and dots')

/** A rendered config, and the MachineConfigs that the operator made it from. */
const configuration = z.object({ name: text, source: z.array(z.object({ name: text })).optional() }).optional()

export const pool = z.object({
  metadata: metadata.extend({ name: poolName }),
  spec: z
    .object({
      configuration,
      machineConfigSelector: labelSelector.optional(),
      nodeSelector: labelSelector.optional(),
      osImageStream: named,
      paused: z.boolean().optional(),
      maxUnavailable: z.union([z.int(), z.string()]).optional(),
    })
    .optional(),
  status: z
    .object({ configuration, conditions, machineCount: z.int().optional(), updatedMachineCount: z.int().optional() })
    .optional(),
})

export const controllerConfig = z.object({
  metadata,
  spec: z
    .object({
      kubeAPIServerServingCAData: bytes,
      cloudProviderCAData: bytes,
      baseOSContainerImage: text,
      baseOSExtensionsContainerImage: text,
    })
    .optional(),
})

export const machineOSConfig = z.object({
  metadata,
  spec: z.object({ machineConfigPool: named }),
  status: z.object({ currentImagePullSpec: text }).optional(),
})

export const machineOSBuild = z.object({
  spec: z.object({ machineOSConfig: named, machineConfig: named }),
  status: z.object({ conditions }).optional(),
})

export const configMap = z.looseObject({ data: textMap, binaryData: textMap })
export const service = z.object({
  metadata,
  spec: z.object({ ports: z.array(z.object({ port: z.int() })).optional() }).optional(),
})
export const route = z.object({ spec: z.object({ host: text }).optional() })

export const apiServer = z.object({
  spec: z
    .object({
      tlsSecurityProfile: z
        .object({ type: text, custom: z.object({ ciphers: texts, minTLSVersion: text }).optional() })
        .optional(),
    })
    .optional(),
})

export const admissionReview = z.object({
  request: z.object({
    uid: z.string(),
    operation: z.string(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
})

export type Conditions = z.infer<typeof conditions>
export type Metadata = z.infer<typeof metadata>
export type LabelSelector = z.infer<typeof labelSelector>
export type MachineConfig = z.infer<typeof machineConfig>
export type MachineConfigSpec = z.infer<typeof machineConfigSpec>
export type Pool = z.infer<typeof pool>
export type ControllerConfig = z.infer<typeof controllerConfig>
export type MachineOSConfig = z.infer<typeof machineOSConfig>
export type MachineOSBuild = z.infer<typeof machineOSBuild>
export type TlsProfile = NonNullable<z.infer<typeof apiServer>['spec']>['tlsSecurityProfile']
export type AdmissionRequest = z.infer<typeof admissionReview>['request']

export const node = z.object({
  metadata: metadata.extend({
    // A dump may have been stripped of it.
    resourceVersion: z.string().default(''),
    creationTimestamp: text,
    managedFields: z.array(z.object({ time: text, fieldsV1: z.unknown().optional() })).optional(),
  }),
  spec: z
    .object({
      unschedulable: z.boolean().optional(),
      taints: z.array(z.object({ key: text, timeAdded: text })).optional(),
    })
    .optional(),
  status: z
    .object({
      addresses: z.array(z.object({ type: z.string(), address: z.string() })).optional(),
      conditions: z.array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: text })).optional(),
      nodeInfo: z.object({ kubeletVersion: text }).optional(),
    })
    .optional(),
})

/** The first owner of a rendered config is its pool. */
export const ownedObject = z.object({
  metadata: z.object({ ownerReferences: z.array(z.object({ name: z.string() })).optional() }),
})

export type KubernetesNode = z.infer<typeof node>
