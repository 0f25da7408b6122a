import { below, type Finding, finding, ok, type Path, type Place, type Result } from '../core/finding.js'
import { isObject, type JsonObject, valueAt } from '../core/json.js'
import { LIMITS, MIB } from '../core/limits.js'
import type { Budget } from '../ignition/context.js'
import { CONFIG, isForAnOperator, kindOf, KINDS } from '../kubernetes/kinds.js'
import { fieldsOf, identityOf, isTooDeep, itemsOf, type Located } from '../kubernetes/objects.js'
import { objectsIn, objectsOfFile } from './located.js'

// MachineConfigs that reach a cluster inside another object: a Template, a policy, a ConfigMap or a remediation.

export interface Unwrapped {
  objects: Located[]
  /** What was seen but cannot be judged. */
  findings: Finding[]
}

const MACHINE_CONFIG_IN_TEXT = /(^|[\s{,])["']?kind["']?\s*:\s*["']?MachineConfig["']?\s*($|[,}#])/m
const KIND_IN_TEXT = /(?:^|[\s{,])["']?kind["']?\s*:\s*["']?(\w+)/g
const WHOLE_PARAMETER = /^\$\{\{(\w+)\}\}$/
const PARAMETER = /\$\{\{(\w+)\}\}|\$\{(\w+)\}/g
const GO_TEMPLATE = /\{\{.*\}\}/s
const TEMPLATES_DISABLED = 'policy.open-cluster-management.io/disable-templates'

const NOTHING: Unwrapped = { objects: [], findings: [] }

export const joined = (parts: Unwrapped[]): Unwrapped => ({
  objects: parts.flatMap(({ objects }) => objects),
  findings: parts.flatMap(({ findings }) => findings),
})

const notChecked = (place: Place, message: string, remedy: string): Unwrapped => ({
  objects: [],
  findings: [finding('warning', 'not-checked', message, place, remedy)],
})

export function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : []
}

/** A policy often has only a part of a pool, to pause it or to check its status. */
const isManifest = ({ kind, spec }: JsonObject): boolean =>
  kind === 'MachineConfig' || (kind === 'MachineConfigPool' && 'machineConfigSelector' in fieldsOf(spec))

export const isWanted = (object: JsonObject): boolean =>
  isManifest(object) ||
  (isForAnOperator(object) && object.kind !== 'ComplianceRemediation') ||
  (object.kind === 'ClusterVersion' && isObject(object.spec))

/** The kinds that could change a node, leaving out those whose names are common in other groups and in references. */
const TELLING_KINDS = new Set(
  KINDS.filter(({ role, name }) => ['manifest', 'rendered', 'indirect'].includes(role ?? '') && name === undefined).map(
    ({ kind }) => kind,
  ),
)

/** Whether a text seems to hold the YAML of an object that could change a node. */
export const mentionsWanted = (text: string): boolean =>
  text.includes('apiVersion') &&
  [...text.matchAll(KIND_IN_TEXT)].some(
    ([, kind = '']) =>
      TELLING_KINDS.has(kind) ||
      (text.includes(`${CONFIG}/`) &&
        kindOf({ apiVersion: `${CONFIG}/v1`, kind, metadata: { name: 'cluster' } })?.role === 'rendered'),
  )

/** Its kind may be a parameter too. */
const mayHoldWanted = (object: JsonObject): boolean =>
  isWanted(object) || WRAPPERS.has(object.kind) || (typeof object.kind === 'string' && object.kind.includes('${'))

/** The objects of a YAML text that is the value at `place`. */
function objectsInText(text: string, place: Place): Result<Located[]> {
  const start = place.lineOf?.(place.path)
  const inner = objectsOfFile(ok(Buffer.from(text)), place.file ?? '')
  // A block scalar starts on the line after its key. For a text on one line, the key's line is the best there is.
  const isBlock = text.includes('\n') && place.lineOf !== undefined
  const inFile = (line: number | undefined): number | undefined =>
    isBlock && start !== undefined && line !== undefined ? start + line : start
  if (!inner.ok) return { ...inner, findings: inner.findings.map((found) => ({ ...found, line: inFile(found.line) })) }
  return ok(
    inner.value.objects.map((located) => ({
      ...located,
      place: { ...located.place, lineOf: (path: Path) => inFile(located.place.lineOf?.(path)) },
    })),
  )
}

function fromConfigMap({ object, place }: Located): Unwrapped {
  const parts = Object.entries(fieldsOf(object.data)).map(([key, text]): Unwrapped => {
    if (typeof text !== 'string' || !(MACHINE_CONFIG_IN_TEXT.test(text) || mentionsWanted(text))) return NOTHING
    const at = below(place, 'data', key)
    const inner = objectsInText(text, at)
    if (inner.ok) return { objects: inner.value.filter((located) => isWanted(located.object)), findings: [] }
    if (!MACHINE_CONFIG_IN_TEXT.test(text)) return NOTHING
    // HyperShift reads this key. Any other may hold a script or a template.
    if (key === 'config') return { objects: [], findings: inner.findings }
    return notChecked(at, 'mentions a MachineConfig, but is not valid YAML', 'Render it, and check the result.')
  })
  return joined(parts)
}

/** `${NAME}` is replaced within a text, and `${{NAME}}` by the JSON value that its text stands for. */
function withParameters(value: unknown, values: ReadonlyMap<unknown, string>): unknown {
  if (Array.isArray(value)) return value.map((item) => withParameters(item, values))
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withParameters(field, values)]))
  }
  if (typeof value !== 'string') return value
  const text = value.replace(PARAMETER, (whole, typed?: string, plain?: string) => values.get(typed ?? plain) ?? whole)
  if (!WHOLE_PARAMETER.test(value)) return text
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

const parametersIn = (object: JsonObject): string[] =>
  textsIn(object).flatMap((text) => [...text.matchAll(PARAMETER)].map(([, typed, plain]) => typed ?? plain ?? ''))

function expandsTooFar(place: Place): Unwrapped {
  const limits = `${LIMITS.templateBytes / MIB} MiB or ${LIMITS.nesting} levels`
  const message = `the parameters of this Template expand past the limit of ${limits}`
  return { objects: [], findings: [finding('error', 'too-large', message, place)] }
}

function fromTemplate({ object, place }: Located, budget: Budget): Unwrapped {
  const parameters = itemsOf(object.parameters)
  const isOpen = ({ value, required, generate }: JsonObject): boolean => !value && Boolean(required || generate)
  const open = new Set(parameters.filter(isOpen).map(({ name }) => name))
  const defaults = new Map(
    parameters.map(({ name, value = '' }) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  )
  const candidates = objectsIn(object.objects, place, ['objects']).filter((inner) => mayHoldWanted(inner.object))
  const parts = candidates.map((inner): Unwrapped => {
    const used = parametersIn(inner.object)
    const lacking = used.find((name) => open.has(name))
    if (lacking !== undefined && isWanted(inner.object)) {
      if (!isManifest(inner.object)) return NOTHING
      const message = `the ${String(inner.object.kind)} in this Template needs a value for the parameter ${lacking}`
      return notChecked(inner.place, message, 'Run: oc process --local -o yaml -f FILE -p NAME=VALUE, and check that.')
    }
    budget.bytes -= used.reduce((sum, name) => sum + (defaults.get(name)?.length ?? 0), 0)
    if (budget.bytes < 0) return expandsTooFar(inner.place)
    const filled = fieldsOf(withParameters(inner.object, defaults))
    return isTooDeep(filled) ? expandsTooFar(inner.place) : unwrapInner({ ...inner, object: filled }, budget)
  })
  return joined(parts)
}

/** The `objectDefinition` of each entry of a list, except those that the policy forbids. */
function definitionsIn(entries: unknown, place: Place, within: Path): Located[] {
  return itemsOf(entries).flatMap(({ complianceType, objectDefinition }, index) =>
    typeof complianceType === 'string' && complianceType.toLowerCase() === 'mustnothave'
      ? []
      : objectsIn(objectDefinition, place, [...within, index, 'objectDefinition']),
  )
}

const templatedPolicy = (place: Place): Unwrapped =>
  notChecked(
    place,
    'the MachineConfig in this policy has {{templates}}, which only ACM can fill in',
    'Check a cluster that the policy is applied to, or a dump of one.',
  )

function fromRawTemplates(text: unknown, place: Place, budget: Budget): Unwrapped {
  if (typeof text !== 'string' || !(MACHINE_CONFIG_IN_TEXT.test(text) || mentionsWanted(text))) return NOTHING
  if (GO_TEMPLATE.test(text)) return MACHINE_CONFIG_IN_TEXT.test(text) ? templatedPolicy(place) : NOTHING
  const entries = objectsInText(text, place)
  if (!entries.ok) return { objects: [], findings: entries.findings }
  const definitions = entries.value.flatMap((entry) => {
    const inEntry = { ...entry.place, lineOf: (path: Path) => entry.place.lineOf?.(path.slice(1)) }
    return definitionsIn([entry.object], inEntry, [])
  })
  return joined(definitions.map((inner) => unwrapInner(inner, budget)))
}

function fromConfigurationPolicy({ object, place }: Located, budget: Budget): Unwrapped {
  const spec = fieldsOf(object.spec)
  const fillsTemplates = fieldsOf(fieldsOf(object.metadata).annotations)[TEMPLATES_DISABLED] !== 'true'
  const parts = definitionsIn(spec['object-templates'], place, ['spec', 'object-templates']).map((inner) => {
    const isTemplated = fillsTemplates && textsIn(inner.object).some((text) => GO_TEMPLATE.test(text))
    if (!isTemplated || !isWanted(inner.object)) return unwrapInner(inner, budget)
    return isManifest(inner.object) ? templatedPolicy(inner.place) : NOTHING
  })
  return joined([
    ...parts,
    fromRawTemplates(spec['object-templates-raw'], below(place, 'spec', 'object-templates-raw'), budget),
  ])
}

function fromPolicy({ object, place }: Located, budget: Budget): Unwrapped {
  const definitions = definitionsIn(fieldsOf(object.spec)['policy-templates'], place, ['spec', 'policy-templates'])
  return joined(definitions.map((inner) => unwrapInner(inner, budget)))
}

/** The Compliance Operator gives the inner object its name and its role, and fills in its templates. */
function fromRemediation({ object, place }: Located): Unwrapped {
  const within = ['spec', 'current', 'object']
  const [inner] = objectsIn(valueAt(object, within), place, within)
  if (inner?.object.kind !== 'MachineConfig') return NOTHING
  if (textsIn(inner.object).some((text) => GO_TEMPLATE.test(text))) {
    const message =
      'the MachineConfig in this remediation has {{templates}}, which only the Compliance Operator can fill in'
    return notChecked(inner.place, message, 'Check a cluster that it is applied to, or a dump of one.')
  }
  const metadata = { name: `75-${identityOf(object).name ?? 'remediation'}` }
  return { objects: [{ ...inner, object: { ...inner.object, metadata } }], findings: [] }
}

const WRAPPERS = new Map<unknown, (wrapper: Located, budget: Budget) => Unwrapped>([
  ['Template', fromTemplate],
  ['Policy', fromPolicy],
  ['ConfigurationPolicy', fromConfigurationPolicy],
  ['ConfigMap', fromConfigMap],
  ['ComplianceRemediation', fromRemediation],
])

/** What parameters may add to one file. */
export const templateBudget = (): Budget => ({ bytes: LIMITS.templateBytes })

/** The MachineConfigs and pools inside an object. */
export const unwrap = (wrapper: Located, budget = templateBudget()): Unwrapped =>
  WRAPPERS.get(wrapper.object.kind)?.(wrapper, budget) ?? NOTHING

const unwrapInner = (inner: Located, budget: Budget): Unwrapped =>
  isWanted(inner.object) ? { objects: [inner], findings: [] } : unwrap(inner, budget)

export function wrapsMachineConfigs(wrapper: Located): boolean {
  // Whether there is one does not depend on the parameters, so none is expanded.
  const { objects, findings } = unwrap(wrapper, { bytes: 0 })
  return findings.length > 0 || objects.some(({ object }) => object.kind === 'MachineConfig')
}

export const isWrapper = ({ kind }: JsonObject): boolean => kind !== 'ConfigMap' && WRAPPERS.has(kind)
