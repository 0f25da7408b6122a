// Rules about the objects that the operator renders, such as KubeletConfigs and mirror sets.
import { labelSelector } from '../../../schemas/kubernetes.js'
import { below, type Place } from '../../core/finding.js'
import { isObject, valueAt, type JsonObject } from '../../core/json.js'
import { fieldsOf, identityOf, type Located } from '../../kubernetes/objects.js'
import { runsRhel10 } from '../../machineconfig/objects.js'
import { traitsOf } from '../../machineconfig/releases.js'
import { amountIn } from '../../operator/kubelet.js'
import { poolSelectorOf, poolsSelectedBy } from '../../operator/reach.js'
import { isWithin, mirrorRulesIn, registryList, textsOf } from '../../operator/registries.js'
import { isNearlyTheSame, objectsOfKind } from '../parts.js'
import { hit, type Hit, LIKELY_MISTAKE, OPERATOR_REJECTS, type Rule, type Subject } from '../rule.js'

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'panic']
const LATENCY_PROFILES = ['Default', 'MediumUpdateAverageReaction', 'LowUpdateSlowReaction']
const TLS_PROFILES = ['Old', 'Intermediate', 'Modern', 'Custom']
const FEWEST_PIDS = 20
const SMALLEST_LOG_BYTES = 8192
const RELEASE_IMAGES = ['quay.io/openshift-release-dev/ocp-release', 'quay.io/openshift-release-dev/ocp-v4.0-art-dev']
const REPOSITORY = /^[a-z\d]([a-z\d.-]*[a-z\d])?(:\d+)?(\/[a-z\d]([a-z\d._-]*[a-z\d])?)*$/
const WILDCARD = /^\*\.[^/@:*]+$/
const GENERATED_NAME =
  /^(00-(master|worker|arbiter)|01-(master|worker|arbiter)-(kubelet|container-runtime)|9[789]-.+-generated-(kubelet|registries|containerruntime)(-\d)?)$/
const SPEC_FIELDS: Record<string, string[]> = {
  KubeletConfig: ['machineConfigPoolSelector', 'kubeletConfig', 'logLevel', 'autoSizingReserved', 'tlsSecurityProfile'],
  ContainerRuntimeConfig: ['machineConfigPoolSelector', 'containerRuntimeConfig'],
}
const RUNTIME_SETTINGS = ['logLevel', 'pidsLimit', 'logSizeMax', 'overlaySize', 'defaultRuntime']

/** A host ignores case, and a path may have no capitals. */
const isRepository = (name: string): boolean => REPOSITORY.test(name.replace(/^[^/]*/, (host) => host.toLowerCase()))

function* unlessOneOf({ object, place }: Located, path: string[], allowed: string[]): Generator<Hit> {
  const value = valueAt(object, path) ?? ''
  if (value !== '' && !allowed.some((name) => name === value))
    yield hit(below(place, ...path), `must be one of ${allowed.join(', ')}`)
}

function* runtimeRefusals(located: Located, { operator }: Subject): Generator<Hit> {
  const path = ['spec', 'containerRuntimeConfig']
  const { pidsLimit, logSizeMax, overlaySize, defaultRuntime } = fieldsOf(valueAt(located.object, path))
  const at = (name: string): Place => below(located.place, ...path, name)
  yield* unlessOneOf(located, [...path, 'logLevel'], LOG_LEVELS)
  yield* unlessOneOf(located, [...path, 'defaultRuntime'], ['crun', 'runc'])
  if (pidsLimit && !(Number.isInteger(pidsLimit) && Number(pidsLimit) >= FEWEST_PIDS))
    yield hit(at('pidsLimit'), `must be 0, or a whole number of at least ${FEWEST_PIDS}`)
  const logBytes = amountIn(logSizeMax ?? 0)
  if (logBytes === undefined || (logBytes > 0 && logBytes <= SMALLEST_LOG_BYTES))
    yield hit(at('logSizeMax'), 'must be a quantity above 8Ki, such as 50Mi, or -1 for no limit')
  if (!((amountIn(overlaySize ?? 0) ?? -1) >= 0)) yield hit(at('overlaySize'), 'must be a quantity, such as 10G')

  const pools = operator?.pools ?? []
  const selected = poolsSelectedBy(located.object, pools)
  const onRhel10 = pools.find(({ value }) => selected.includes(value.metadata.name) && runsRhel10(value))
  if (defaultRuntime === 'runc' && onRhel10)
    yield hit(
      at('defaultRuntime'),
      `the RHEL 10 of pool ${onRhel10.value.metadata.name} does not have runc`,
      'Use crun.',
    )
}

function* mirrorRefusals(objects: Located[]): Generator<Hit> {
  const blocksBySource = new Map<string, boolean>()
  for (const { source, mirrors, blocksSource, place } of mirrorRulesIn(objects)) {
    const form = 'must be a registry or a repository, without a scheme, a tag or a slash at the end'
    if (!isRepository(source) && !WILDCARD.test(source)) yield hit(below(place, 'source'), form)
    for (const [index, mirror] of mirrors.entries())
      if (!isRepository(mirror)) yield hit(below(place, 'mirrors', index), form)
    if (blocksSource && mirrors.includes(source))
      yield hit(
        below(place, 'mirrorSourcePolicy'),
        'cannot be NeverContactSource while the source is one of its own mirrors',
      )
    if ((blocksBySource.get(source) ?? blocksSource) !== blocksSource)
      yield hit(
        place,
        `another entry gives ${source} a different mirrorSourcePolicy`,
        'Give all entries of a source the same one.',
      )
    blocksBySource.set(source, blocksSource)
  }
}

function* imageRefusals(located: Located): Generator<Hit> {
  const at = (...path: (string | number)[]): Place => below(located.place, 'spec', 'registrySources', ...path)
  const [allowed, blocked] = [
    registryList([located], 'allowedRegistries'),
    registryList([located], 'blockedRegistries'),
  ]
  const allowsOnlyTheRelease = allowed.length === 1 && allowed[0]?.endsWith('release')
  if (allowed.length > 0 && blocked.length > 0 && !allowsOnlyTheRelease)
    yield hit(at('blockedRegistries'), 'cannot be set together with allowedRegistries', 'Keep one of the two lists.')
  for (const list of ['allowedRegistries', 'blockedRegistries', 'insecureRegistries']) {
    for (const [index, scope] of registryList([located], list).entries()) {
      if (scope === '' || (scope.includes('*') && !WILDCARD.test(scope)))
        yield hit(at(list, index), 'must be a registry or a repository, or *. and a domain')
    }
  }
}

function* unknownFields(fields: JsonObject, known: string[], place: Place, isComplete: boolean): Generator<Hit> {
  for (const name of Object.keys(fields).filter((key) => !known.includes(key))) {
    const meant = known.find((other) => isNearlyTheSame(name, other))
    if (meant ?? isComplete)
      yield hit(below(place, name), 'is no such field, so it has no effect', meant && `Write ${meant}.`)
  }
}

export const OPERATOR_OBJECT_RULES: Rule[] = [
  {
    name: 'refused-setting',
    ...OPERATOR_REJECTS,
    scope: ['operator'],
    reason: 'The operator refuses a ContainerRuntimeConfig, a mirror set, or the Image, Node or APIServer object',
    remedy: 'Correct the field.',
    *find(subject) {
      const objects = subject.operator?.objects ?? []
      for (const { object, place } of objects) {
        if (!isObject(object.spec ?? {})) yield hit(below(place, 'spec'), 'must be a mapping')
      }
      yield* mirrorRefusals(objects)
      for (const located of objectsOfKind(subject, 'ContainerRuntimeConfig')) yield* runtimeRefusals(located, subject)
      for (const located of objectsOfKind(subject, 'Image')) yield* imageRefusals(located)
      for (const located of objectsOfKind(subject, 'APIServer', 'KubeletConfig'))
        yield* unlessOneOf(located, ['spec', 'tlsSecurityProfile', 'type'], TLS_PROFILES)
      for (const located of objectsOfKind(subject, 'Node')) {
        yield* unlessOneOf(located, ['spec', 'workerLatencyProfile'], LATENCY_PROFILES)
        yield* unlessOneOf(
          located,
          ['spec', 'cgroupMode'],
          subject.release ? traitsOf(subject.release).cgroupModes : ['v1', 'v2'],
        )
      }
    },
  },
  {
    name: 'misplaced-setting',
    code: 'ignored-field',
    severity: 'warning',
    scope: ['operator'],
    reason: 'A KubeletConfig or ContainerRuntimeConfig has a field that its kind lacks',
    remedy: 'Check its name and its indent.',
    *find(subject) {
      for (const { object, place } of objectsOfKind(subject, ...Object.keys(SPEC_FIELDS))) {
        const spec = fieldsOf(object.spec)
        yield* unknownFields(spec, SPEC_FIELDS[String(object.kind)] ?? [], below(place, 'spec'), true)
        yield* unknownFields(
          fieldsOf(spec.containerRuntimeConfig),
          RUNTIME_SETTINGS,
          below(place, 'spec', 'containerRuntimeConfig'),
          false,
        )
      }
    },
  },
  {
    name: 'selects-no-pool',
    ...LIKELY_MISTAKE,
    scope: ['operator'],
    reason: 'A KubeletConfig or ContainerRuntimeConfig has no selector, or matches none of the pools that are given',
    remedy:
      'Select a pool by a label that it has, such as pools.operator.machineconfiguration.openshift.io/worker: "". That reboots it.',
    *find(subject) {
      const pools = subject.operator?.pools ?? []
      for (const { object, place } of objectsOfKind(subject, ...Object.keys(SPEC_FIELDS))) {
        const { matchLabels = {}, matchExpressions = [] } = labelSelector.safeParse(poolSelectorOf(object)).data ?? {}
        const at = below(place, 'spec', 'machineConfigPoolSelector')
        if (Object.keys(matchLabels).length + matchExpressions.length === 0) {
          yield hit(at, 'has no matchLabels or matchExpressions, so it selects no pool and does nothing')
        } else if (poolsSelectedBy(object, pools).length === 0) {
          const isKnown = !pools.some(({ value, isAssumed }) => isAssumed && value.metadata.name === 'worker')
          if (isKnown) yield hit(at, 'matches no pool, so it does nothing')
          else
            yield {
              ...hit(at, 'applies only if a pool of the cluster has these labels', 'Add that pool to the inputs.'),
              severity: 'note',
            }
        }
      }
    },
  },
  {
    name: 'release-not-pullable',
    ...LIKELY_MISTAKE,
    scope: ['operator'],
    reason:
      "The Image object does not allow, or blocks, the repositories of OpenShift's own images, and they have no mirror",
    remedy: 'Allow quay.io and registry.redhat.io, and the internal registry if you use it.',
    *find(subject) {
      const sources = mirrorRulesIn(subject.operator?.objects ?? []).map(({ source }) => source)
      const unmirrored = RELEASE_IMAGES.filter((name) => !sources.some((source) => isWithin(name, source)))
      for (const { object, place } of objectsOfKind(subject, 'Image')) {
        for (const list of ['allowedRegistries', 'blockedRegistries']) {
          const path = ['spec', 'registrySources', list]
          const scopes = textsOf(valueAt(object, path))
          const isListed = (name: string): boolean => scopes.some((scope) => isWithin(name, scope))
          const barred = unmirrored.find((name) => isListed(name) === (list === 'blockedRegistries'))
          if (scopes.length > 0 && barred)
            yield hit(below(place, ...path), `keeps nodes from pulling ${barred}, which holds the release`)
        }
      }
    },
  },
  {
    name: 'generated-name',
    ...LIKELY_MISTAKE,
    scope: ['operator'],
    reason: "A MachineConfig has the name of one of the operator's own",
    remedy: 'Give it another name. Once it takes effect, it can reboot its pools.',
    find: ({ operator }) =>
      (operator?.written ?? [])
        .filter(({ object }) => GENERATED_NAME.test(identityOf(object).name ?? ''))
        .map(({ place }) =>
          hit(
            below(place, 'metadata', 'name'),
            'the operator makes a MachineConfig of this name, and overwrites this one',
          ),
        ),
  },
]
