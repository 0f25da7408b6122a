import * as z from 'zod'
import { MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import { isSpec2, minorOf } from '../core/specs.js'
import { some } from '../core/wording.js'

// A MachineSet boots its machines from the pointer config in a user-data Secret. A spec 2 pointer means a boot image
// that reads only spec 2. Of a Secret, nothing is kept but the version of its pointer.

/** What is known of a user-data Secret. With neither a spec nor a reason, it holds no Ignition config. */
export interface Pointer {
  spec?: string
  /** Why it is not known. */
  unknown?: string
  /** The role does not name the Secret. */
  forbidden?: boolean
}

export interface MachineSetFacts extends Pointer {
  name: string
  replicas?: number
  /** Its user-data Secret. */
  secret?: string
}

/** The cluster's MachineSets, or why they are not known. */
export type MachineSets = { machineSets: MachineSetFacts[] } | { unknown: string }

const WINDOWS_LABEL = 'machine.openshift.io/os-id'
const LONGEST_NAME = 253

const secretReference = z.object({ name: z.string().max(LONGEST_NAME).nullish(), namespace: z.string().nullish() })
const providerSpec = z.object({
  value: z.object({ userDataSecret: secretReference.nullish(), userData: secretReference.nullish() }).nullish(),
})
const machineTemplate = z.object({
  metadata: z.object({ labels: z.record(z.string(), z.string()).nullish() }).nullish(),
  spec: z.object({ providerSpec: providerSpec.nullish() }).nullish(),
})
const machineSet = z.object({
  spec: z.object({ replicas: z.int().nullish(), template: machineTemplate.nullish() }).nullish(),
})

const identity = z.object({ metadata: z.object({ name: z.string(), namespace: z.string().nullish() }) })
const secretFields = z.object({ userData: z.string().optional() }).nullish()
const secret = z.object({ data: secretFields, stringData: secretFields })
const ignitionConfig = z.object({ ignition: z.object({ version: z.string() }) })

/** A MachineSet whose Secret is still to be looked at. */
export function toMachineSet(object: unknown): MachineSetFacts {
  const name = identity.safeParse(object).data?.metadata.name ?? '(no name)'
  const parsed = machineSet.safeParse(object)
  if (!parsed.success) return { name, unknown: 'its spec cannot be read' }

  const { replicas, template } = parsed.data.spec ?? {}
  const facts = { name, replicas: replicas ?? undefined }
  if (template?.metadata?.labels?.[WINDOWS_LABEL] === 'Windows') return facts

  const provider = template?.spec?.providerSpec?.value
  const reference = provider?.userDataSecret ?? provider?.userData
  if (!reference?.name) return facts
  if (reference.namespace && reference.namespace !== MACHINE_API_NAMESPACE) {
    return { ...facts, secret: reference.name, unknown: `its Secret is outside ${MACHINE_API_NAMESPACE}` }
  }
  return { ...facts, secret: reference.name }
}

function declaredVersion(userData: string): string | undefined {
  try {
    return minorOf(ignitionConfig.parse(JSON.parse(userData)).ignition.version)
  } catch {
    // The parser's message would quote the Secret.
    return undefined
  }
}

/** Scripts and cloud-init files begin so. A machine that boots from one does not run Ignition. */
const OTHER_USER_DATA = /^(#!|#cloud-config|<powershell>|<script>|Content-Type:)/i

export function pointerIn(object: unknown): Pointer {
  const { data, stringData } = secret.safeParse(object).data ?? {}
  const userData = (stringData?.userData ?? Buffer.from(data?.userData ?? '', 'base64').toString()).trim()
  if (userData === '') return { unknown: 'its Secret has no userData' }
  if (OTHER_USER_DATA.test(userData)) return {}
  const spec = declaredVersion(userData)
  return spec ? { spec } : { unknown: "its Secret's userData is not an Ignition config, or is redacted" }
}

/** The Secret that must be read to know a MachineSet's spec, if one must. */
export const secretToRead = ({ secret: name, unknown }: MachineSetFacts): string | undefined =>
  unknown === undefined ? name : undefined

export function withPointers(machineSets: MachineSetFacts[], pointerOf: (secret: string) => Pointer): MachineSets {
  const completed = machineSets.map((facts) => {
    const name = secretToRead(facts)
    return name === undefined ? facts : { ...facts, ...pointerOf(name) }
  })
  return { machineSets: completed.sort((a, b) => a.name.localeCompare(b.name, 'en')) }
}

/** Reads MachineSet and Secret objects as a dump has them. */
export function machineSetsOf(machineSets: unknown[], secrets: unknown[]): MachineSets {
  const pointers = new Map<string, Pointer>()
  for (const object of secrets) {
    const metadata = identity.safeParse(object).data?.metadata
    const namespace = metadata?.namespace ?? MACHINE_API_NAMESPACE
    if (metadata && namespace === MACHINE_API_NAMESPACE) pointers.set(metadata.name, pointerIn(object))
  }
  const missing = { unknown: 'its Secret is not among the inputs' }
  return withPointers(machineSets.map(toMachineSet), (name) => pointers.get(name) ?? missing)
}

export const isSpec2Pointer = ({ spec }: Pointer): boolean => spec !== undefined && isSpec2(spec)

export const listMachineSets = (known: MachineSets | undefined): MachineSetFacts[] =>
  known && 'machineSets' in known ? known.machineSets : []

export const spec2MachineSets = (known: MachineSets | undefined): MachineSetFacts[] =>
  listMachineSets(known).filter(isSpec2Pointer)

export const unknownMachineSets = (known: MachineSets | undefined): MachineSetFacts[] =>
  listMachineSets(known).filter(({ unknown }) => unknown !== undefined)

/** Why a MachineSet may need spec 2 although none is known to, if one may. */
export function whyMachineSetsAreUnknown(known: MachineSets | undefined): string | undefined {
  if (known && 'unknown' in known) return `the MachineSets are not known: ${known.unknown}`
  const names = unknownMachineSets(known).map(({ name }) => name)
  return names.length > 0 ? `the pointer config of MachineSet ${some(names)} cannot be read` : undefined
}
