// Rules about a KubeletConfig's settings.
import { below, type Place } from '../../core/finding.js'
import { isObject, type JsonObject } from '../../core/json.js'
import { fieldsOf } from '../../kubernetes/objects.js'
import { traitsOf } from '../../machineconfig/releases.js'
import {
  amountIn,
  HAS_TYPE,
  KUBELET_SETTINGS,
  kubeletSettingsIn,
  secondsIn,
  withTextForScalars,
} from '../../operator/kubelet.js'
import { isNearlyTheSame, objectsOfKind } from '../parts.js'
import { hit, LIKELY_MISTAKE, OPERATOR_REJECTS, type Rule, type Subject } from '../rule.js'

const HIGHEST_LOG_LEVEL = 10
const RESERVABLE = ['cpu', 'memory', 'ephemeral-storage', 'pid']
const SIGNAL =
  /^(memory\.available|allocatableMemory\.available|pid\.available|(node|image|container)fs\.(available|inodesFree))$/
const PERCENTAGE = /^(100|\d{1,2}(\.\d+)?)%$/
const CHOICES: Record<string, string[]> = {
  cpuManagerPolicy: ['none', 'static'],
  memoryManagerPolicy: ['None', 'Static'],
  topologyManagerPolicy: ['none', 'best-effort', 'restricted', 'single-numa-node'],
  topologyManagerScope: ['container', 'pod'],
}
const USUAL_GC_PERCENT = { high: 85, low: 80 }

interface KubeletConfig {
  spec: JsonObject
  settings: JsonObject
  inSpec: (name: string) => Place
  at: (...path: string[]) => Place
}

const kubeletConfigsIn = (subject: Subject): KubeletConfig[] =>
  objectsOfKind(subject, 'KubeletConfig').map(({ object, place }) => ({
    spec: fieldsOf(object.spec),
    settings: kubeletSettingsIn(fieldsOf(object.spec).kubeletConfig),
    inSpec: (name) => below(place, 'spec', name),
    at: (...path) => below(place, 'spec', 'kubeletConfig', ...path),
  }))

const isSet = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : value !== undefined && value !== ''

/** What the kubelet cannot start with, as a path and what is wrong there. */
function* badValuesIn(settings: JsonObject): Generator<[string[], string]> {
  const entriesOf = (name: string): [string[], string, unknown][] =>
    Object.entries(fieldsOf(settings[name])).map(([key, value]) => [[name, key], key, value])
  for (const [path, resource, value] of ['systemReserved', 'kubeReserved'].flatMap(entriesOf)) {
    if (!RESERVABLE.includes(resource)) yield [path, `is none of ${RESERVABLE.join(', ')}`]
    else if (amountIn(value) === undefined) yield [path, 'is no quantity, such as 500m or 2Gi']
  }
  for (const [path, signal, value] of ['evictionHard', 'evictionSoft', 'evictionMinimumReclaim'].flatMap(entriesOf)) {
    if (!SIGNAL.test(signal)) yield [path, 'is no eviction signal, such as memory.available']
    else if (amountIn(value) === undefined && !PERCENTAGE.test(String(value)))
      yield [path, 'is no quantity or percentage']
  }
  for (const [path, signal] of entriesOf('evictionSoft')) {
    if (!Object.hasOwn(fieldsOf(settings.evictionSoftGracePeriod), signal))
      yield [path, 'has no evictionSoftGracePeriod']
  }
  for (const [path, , value] of entriesOf('evictionSoftGracePeriod')) {
    if (secondsIn(value) === undefined) yield [path, 'is no duration, such as 90s']
  }
  for (const [name, choices] of Object.entries(CHOICES)) {
    const value = settings[name]
    if (value && !choices.some((choice) => choice === value)) yield [[name], `is none of ${choices.join(', ')}`]
  }
  if (settings.containerLogMaxSize && amountIn(settings.containerLogMaxSize) === undefined)
    yield [['containerLogMaxSize'], 'is no quantity, such as 50Mi']
  const { imageGCHighThresholdPercent: high, imageGCLowThresholdPercent: low } = settings
  if (Number(low ?? USUAL_GC_PERCENT.low) >= Number(high ?? USUAL_GC_PERCENT.high)) {
    const name = low === undefined ? 'imageGCHighThresholdPercent' : 'imageGCLowThresholdPercent'
    yield [[name], `leaves the low threshold, ${USUAL_GC_PERCENT.low} by default, at or above the high one`]
  }
}

export const KUBELET_RULES: Rule[] = [
  {
    name: 'refused-kubelet-setting',
    ...OPERATOR_REJECTS,
    scope: ['operator'],
    reason: 'A KubeletConfig has a value of the wrong type, or a setting that only the operator may make',
    remedy: 'Correct the field.',
    *find(subject) {
      const { fixedKubeletSettings, lowestKubeletLogLevel, takesNumbersForText, matchesSystemCgroups } = traitsOf(
        subject.release,
      )
      for (const { spec, settings, inSpec, at } of kubeletConfigsIn(subject)) {
        const level = spec.logLevel ?? lowestKubeletLogLevel
        if (!Number.isInteger(level) || Number(level) < lowestKubeletLogLevel || Number(level) > HIGHEST_LOG_LEVEL)
          yield hit(inSpec('logLevel'), `must be a number from ${lowestKubeletLogLevel} to ${HIGHEST_LOG_LEVEL}`)
        if (spec.kubeletConfig && !isObject(spec.kubeletConfig)) yield hit(at(), 'must be a mapping')
        if (spec.autoSizingReserved === true && isSet(settings.systemReserved))
          yield hit(at('systemReserved'), 'cannot be set together with autoSizingReserved', 'Keep one of the two.')
        const { systemReservedCgroup: reserved, systemCgroups = '/system.slice' } = settings
        if (matchesSystemCgroups && reserved && reserved !== systemCgroups)
          yield hit(at('systemReservedCgroup'), 'must be the same as systemCgroups, which is /system.slice by default')
        for (const [name, value] of Object.entries(takesNumbersForText ? withTextForScalars(settings) : settings)) {
          const type = KUBELET_SETTINGS.get(name.toLowerCase())?.type
          if (type && !HAS_TYPE[type](value)) yield hit(at(name), `must be ${type}`)
          else if (fixedKubeletSettings.includes(name) && isSet(value)) {
            const remedy = name === 'featureGates' ? 'Remove it. Only the FeatureGate object sets these.' : 'Remove it.'
            yield hit(at(name), 'may not be set in a KubeletConfig, so the operator applies none of it', remedy)
          }
        }
      }
    },
  },
  {
    name: 'kubelet-value',
    ...LIKELY_MISTAKE,
    scope: ['operator'],
    reason: 'A KubeletConfig has a value that the operator passes on, and that the kubelet does not start with',
    remedy: 'Correct the value.',
    *find(subject) {
      for (const { settings, at } of kubeletConfigsIn(subject)) {
        for (const [path, what] of badValuesIn(settings))
          yield hit(at(...path), `${what}, so the kubelet does not start`)
      }
    },
  },
  {
    name: 'unknown-kubelet-setting',
    code: 'ignored-field',
    severity: 'warning',
    scope: ['operator'],
    reason: 'A KubeletConfig has a setting that the kubelet lacks',
    remedy: 'Check its name and its indent. A setting that takes effect reboots the pool.',
    *find(subject) {
      for (const { spec, at } of kubeletConfigsIn(subject)) {
        for (const key of Object.keys(fieldsOf(spec.kubeletConfig)).filter(
          (name) => !KUBELET_SETTINGS.has(name.toLowerCase()),
        )) {
          const meant = [...KUBELET_SETTINGS.values()].find(({ name }) => isNearlyTheSame(key, name))
          const remedy = meant && `Write ${meant.name}, which reboots the pool.`
          yield hit(at(key), 'is no known setting of the kubelet, so the operator drops it', remedy)
        }
      }
    },
  },
]
