// What boots machines: MachineSets, the ControlPlaneMachineSet and BareMetalHosts. Each names the Secret of a pointer
// config, and a spec 2 pointer means a boot image that reads only spec 2.
import { X509Certificate } from 'node:crypto'
import pLimit from 'p-limit'
import * as z from 'zod'
import { configMap, MACHINE_API_NAMESPACE, OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import { ok, type Result } from '../core/finding.js'
import { textOrNothing, valueAt, type JsonObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import { isSpec2 } from '../core/versions.js'
import { some } from '../core/wording.js'
import {
  checkedBy,
  fieldsOf,
  identityOf,
  whyIncomplete,
  type ApiResource,
  type Located,
  type Objects,
} from '../kubernetes/objects.js'
import { CONTROLLER_CONFIGS } from '../machineconfig/objects.js'
import { type BootImage, versionsIn } from '../pointer/boot-image.js'
import { certificatesIn, type Pointer, readPointer } from '../pointer/read.js'
import type { ServerIdentity } from '../pointer/trust.js'

/** What is known of a user-data Secret. With neither a pointer nor a reason, its machines do not run Ignition. */
export interface UserData {
  pointer?: Pointer
  /** Why the pointer config is not known, or may be out of date. */
  unknown?: string
  cause?: 'missing' | 'forbidden' | 'redacted' | 'not-dumped'
}

export interface BootSource extends UserData {
  kind: string
  name: string
  replicas?: number
  /** Its user-data Secret. */
  secret?: string
  image?: BootImage
}

export interface BootSources {
  sources: BootSource[]
  /** Why there may be more. */
  unknown?: string
  server: ServerIdentity
}

const WINDOWS_LABEL = 'machine.openshift.io/os-id'
const SECRETS_READ_AT_ONCE = 8

/** Scripts and cloud-init files begin so. A machine that boots from one does not run Ignition. */
const OTHER_USER_DATA = /^(#!|#cloud-config|<powershell>|<script>|Content-Type:)/i

/** What a must-gather has in the place of each secret value. */
const REDACTED = /^\d+ bytes long$/

const text = z.string().optional()
const textMap = z.record(z.string(), z.string()).optional()
const secretReference = z.object({ name: z.string().max(253).optional(), namespace: text }).optional()

/** The fields of every platform that name the Secret or the image. */
const providerValue = z.object({
  userDataSecret: secretReference,
  userData: secretReference,
  ami: z.object({ id: text, arn: text }).optional(),
  rootVolume: z.object({ sourceUUID: text }).optional(),
  disks: z.array(z.object({ boot: z.boolean().optional(), image: text })).optional(),
  template: text,
  image: z
    .union([z.string(), z.object({ url: text, name: text, uuid: text, version: text, resourceID: text })])
    .optional(),
})

/** A Machine, or the template of one. */
const machineTemplate = z.object({
  metadata: z.object({ labels: textMap }).optional(),
  spec: z.object({ providerSpec: z.object({ value: providerValue.optional() }).optional() }).optional(),
})

const machineSet = z.object({
  spec: z
    .object({
      replicas: z.int().optional(),
      template: machineTemplate
        .extend({ machines_v1beta1_machine_openshift_io: machineTemplate.optional() })
        .optional(),
    })
    .optional(),
  status: z.object({ authoritativeAPI: text }).optional(),
})

const bareMetalHost = z.object({ spec: providerValue.optional() })
const STATES_OF_A_RUNNING_HOST: unknown[] = ['provisioned', 'externally provisioned', 'deprovisioning']

const secret = z.object({ data: textMap, stringData: textMap })

type Booting = Pick<BootSource, 'secret' | 'image' | 'unknown'>

function imageOf({ ami, disks, template, image, rootVolume }: z.infer<typeof providerValue>): BootImage | undefined {
  const onAws = ami && (ami.id || ami.arn || 'an AMI chosen by filters')
  // A URL may hold a token, and only its file name holds a version.
  const named =
    typeof image === 'object'
      ? image.url?.split('?')[0] || image.name || image.uuid || image.version || image.resourceID
      : image || rootVolume?.sourceUUID
  const name = (onAws ?? disks?.find(({ boot }) => boot)?.image ?? template ?? named)?.split('/').at(-1)
  return name ? { name, ...versionsIn(name) } : undefined
}

function bootingOf(value: z.infer<typeof providerValue> = {}): Booting {
  const { name, namespace } = value.userDataSecret ?? value.userData ?? {}
  const image = imageOf(value)
  if (!name) return { image, unknown: 'it names no user-data Secret in a field that is known' }
  const isElsewhere = namespace && namespace !== MACHINE_API_NAMESPACE
  return { secret: name, image, unknown: isElsewhere ? `its Secret is outside ${MACHINE_API_NAMESPACE}` : undefined }
}

/** How a Machine boots, or one that is made from this template. */
const bootingOfMachine = ({ metadata, spec }: z.infer<typeof machineTemplate> = {}): Booting =>
  metadata?.labels?.[WINDOWS_LABEL] === 'Windows' ? {} : bootingOf(spec?.providerSpec?.value)

function bootingOfSet({ spec, status }: z.infer<typeof machineSet>): Booting & Pick<BootSource, 'replicas'> {
  const replicas = spec?.replicas
  if (status?.authoritativeAPI === 'ClusterAPI')
    return { replicas, unknown: 'its copy in the Cluster API rules, and is not read' }
  return { replicas, ...bootingOfMachine(spec?.template?.machines_v1beta1_machine_openshift_io ?? spec?.template) }
}

/** A host without user data gets that of the Machine that takes it. */
const bootingOfHost = ({ spec }: z.infer<typeof bareMetalHost>): Booting =>
  spec?.userData?.name ? bootingOf(spec) : {}

function bootSources<Schema extends z.ZodType>(
  apiVersion: string,
  kind: string,
  schema: Schema,
  booting: (object: z.output<Schema>) => Booting,
): ApiResource<BootSource> & { sourceOf: (located: Located) => BootSource } {
  function sourceOf(located: Located): BootSource {
    const checked = checkedBy(schema)(located)
    const name = identityOf(located.object).name ?? '(no name)'
    return { kind, name, ...(checked.ok ? booting(checked.value) : { unknown: 'its spec cannot be read' }) }
  }
  return {
    apiVersion,
    kind,
    namespace: MACHINE_API_NAMESPACE,
    sourceOf,
    read: (located) => ok(sourceOf(located)),
    optional: `${kind}s are not checked`,
  }
}

export const MACHINE_SOURCES = bootSources('machine.openshift.io/v1beta1', 'Machine', machineTemplate, bootingOfMachine)
export const HOST_SOURCES = bootSources('metal3.io/v1alpha1', 'BareMetalHost', bareMetalHost, bootingOfHost)

/** A host loses its image and its user data when it is released, and gets those of the next Machine. */
const isTaken = ({ spec, status }: JsonObject): boolean =>
  Boolean(fieldsOf(spec).consumerRef ?? fieldsOf(spec).externallyProvisioned) ||
  STATES_OF_A_RUNNING_HOST.includes(valueAt(status, ['provisioning', 'state']))

const KINDS_THAT_BOOT: ApiResource<BootSource[]>[] = [
  bootSources('machine.openshift.io/v1beta1', 'MachineSet', machineSet, bootingOfSet),
  bootSources('machine.openshift.io/v1', 'ControlPlaneMachineSet', machineSet, bootingOfSet),
  HOST_SOURCES,
].map((kind) => ({ ...kind, read: (located) => ok(isTaken(located.object) ? [] : [kind.sourceOf(located)]) }))

function valueIn(located: Located, key: string): string | undefined {
  const { data, stringData } = checkedBy(secret)(located).value ?? {}
  const encoded = data?.[key]
  // A must-gather may have the stand-in as it is, or in base64.
  const decoded = encoded === undefined || REDACTED.test(encoded) ? encoded : Buffer.from(encoded, 'base64').toString()
  return stringData?.[key] ?? decoded
}

function userDataIn(located: Located): Result<UserData> {
  // A BareMetalHost takes the second key too.
  const userData = (valueIn(located, 'userData') ?? valueIn(located, 'value') ?? '').trim()
  if (userData === '') return ok({ unknown: 'its Secret has no userData' })
  if (REDACTED.test(userData)) return ok({ unknown: 'a must-gather never holds pointer configs', cause: 'redacted' })
  if (OTHER_USER_DATA.test(userData)) return ok({})
  const pointer = readPointer(userData)
  return ok(pointer ? { pointer } : { unknown: "its Secret's userData is not an Ignition config, or is redacted" })
}

/** The namespace also holds cloud credentials, so each Secret is asked for by its name. */
export async function readUserData(objects: Objects, name: string): Promise<UserData> {
  const optional = `the pointer config in Secret ${name} is not checked`
  const listed = await objects.list({
    apiVersion: 'v1',
    kind: 'Secret',
    namespace: MACHINE_API_NAMESPACE,
    name,
    read: userDataIn,
    optional,
  })
  const [found] = listed.items
  if (listed.gap?.cause === 'forbidden') return { unknown: 'the role may not read its Secret', cause: 'forbidden' }
  if (listed.gap?.cause === 'absent') return { unknown: 'its Secret is not among the inputs', cause: 'not-dumped' }
  const why = whyIncomplete(listed)
  // What was last read stays, so that a fault lifts no blocker.
  if (why) return { ...found, unknown: `its Secret cannot be read: ${why}` }
  if (found) return found
  // A must-gather may have been made without some Secrets.
  return objects.origin === 'cluster'
    ? { unknown: 'its Secret does not exist', cause: 'missing' }
    : { unknown: 'its Secret is not among the inputs', cause: 'not-dumped' }
}

const IN_OPERATOR_NAMESPACE = {
  apiVersion: 'v1',
  namespace: OPERATOR_NAMESPACE,
  optional: "pointer configs are not checked against the server's CA",
}

const SERVING_SECRET = {
  ...IN_OPERATOR_NAMESPACE,
  kind: 'Secret',
  name: 'machine-config-server-tls',
  read: (located: Located) => ok(certificatesIn(valueIn(located, 'tls.crt') ?? '')),
}

const PUBLISHED_CAS = {
  ...IN_OPERATOR_NAMESPACE,
  kind: 'ConfigMap',
  name: 'machine-config-server-ca',
  read: (located: Located) => ok(certificatesIn(checkedBy(configMap)(located).value?.data?.['ca-bundle.crt'] ?? '')),
}

const ROOT_CA = {
  ...PUBLISHED_CAS,
  namespace: 'kube-system',
  name: 'root-ca',
  read: (located: Located) => ok(certificatesIn(checkedBy(configMap)(located).value?.data?.['ca.crt'] ?? '')),
}

const ROOT_CA_COPY = {
  ...CONTROLLER_CONFIGS,
  read: ({ object }: Located) =>
    ok(certificatesIn(Buffer.from(textOrNothing(fieldsOf(object.spec).rootCAData) ?? '', 'base64'))),
}

/** Until the server's CA is first rotated it is the installer's, of which the ControllerConfig has a copy. */
async function readRootCa(objects: Objects, mayReadMore: boolean): Promise<X509Certificate[]> {
  const copy = (await objects.list(ROOT_CA_COPY)).items.flat()
  return copy.length > 0 || !mayReadMore ? copy : (await objects.list(ROOT_CA)).items.flat()
}

/** A server must not need the Secret, which holds the serving key too. */
async function readServerIdentity(objects: Objects, readsServingSecret: boolean): Promise<ServerIdentity> {
  const chain = readsServingSecret ? (await objects.list(SERVING_SECRET)).items.flat() : []
  const { items, gap } = await objects.list(PUBLISHED_CAS)
  if (gap && gap.cause !== 'absent') return { chain, authorities: [] }
  return { chain, authorities: items.length > 0 ? items.flat() : await readRootCa(objects, readsServingSecret) }
}

/** Undefined for a repository that has nothing that boots machines. */
export async function readBootSources(objects: Objects, readsServingSecret: boolean): Promise<BootSources | undefined> {
  const lists = await Promise.all(KINDS_THAT_BOOT.map((resource) => objects.list(resource)))
  // A dump cannot show that a cluster has none of a kind, so one that has any of these is taken to have them all.
  const shown = lists.filter(({ gap }) => gap?.cause !== 'absent')
  if (shown.length === 0 && objects.origin === 'repository') return undefined
  const unknown = shown.length === 0 ? 'the inputs have none' : shown.map(whyIncomplete).find(Boolean)
  const listed = lists.flatMap(({ items }) => items.flat().sort((a, b) => a.name.localeCompare(b.name, 'en')))
  const secrets = [...new Set(listed.flatMap((source) => (source.unknown ? [] : (source.secret ?? []))))]
  const read = await pLimit(SECRETS_READ_AT_ONCE).map(
    secrets,
    async (name) => [name, await readUserData(objects, name)] as const,
  )
  const userData = new Map(read)
  const sources = listed.map((source) =>
    source.unknown ? source : { ...source, ...userData.get(source.secret ?? '') },
  )
  return { sources, unknown, server: await readServerIdentity(objects, readsServingSecret) }
}

export const titleOf = ({ kind, name }: Pick<BootSource, 'kind' | 'name'>): string => `${kind} ${name}`

export const spec2Sources = (known: BootSources | undefined): BootSource[] =>
  (known?.sources ?? []).filter(({ pointer }) => pointer && isSpec2(pointer.spec))

export const unknownSources = (known: BootSources | undefined): BootSource[] =>
  (known?.sources ?? []).filter(({ unknown }) => unknown !== undefined)

/** Such as `MachineSet a, b and BareMetalHost c`. */
export const titlesOf = (sources: Pick<BootSource, 'kind' | 'name'>[]): string =>
  [...groupBy(sources, ({ kind }) => kind)]
    .map(([kind, ofKind]) => `${kind} ${some(ofKind.map(({ name }) => name))}`)
    .join(' and ')

/** Why something may need spec 2 although nothing is known to, if something may. */
export function whyBootSourcesAreUnknown(known: BootSources | undefined): string | undefined {
  if (known?.unknown) return `the MachineSets and other boot sources are not known: ${known.unknown}`
  const unknown = unknownSources(known)
  return unknown.length > 0 ? `the pointer config of ${titlesOf(unknown)} cannot be read` : undefined
}
