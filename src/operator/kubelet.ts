// The kubelet's settings, as the operator reads them from a KubeletConfig.
import { isDeepStrictEqual } from 'node:util'
import { isObject, type JsonObject } from '../core/json.js'
import { wordsOf } from '../core/wording.js'
import { fieldsOf } from '../kubernetes/objects.js'

export type SettingType = keyof typeof NAMES_BY_TYPE

const TEXT_MAPPING = 'a mapping whose values are text, so put numbers in quotes'

const NAMES_BY_TYPE = {
  'a whole number': `
    containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort
    imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS
    maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podPidsLimit
    podsPerCore port readOnlyPort registryBurst registryPullQPS`,
  'a number': 'memoryThrottlingFactor',
  'true or false': `
    cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1
    failSwapOn kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings
    protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault serializeImagePulls serverTLSBootstrap
    singleProcessOOMKill`,
  'a duration, such as 90s': `
    containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  'text': `
    address apiVersion cgroupDriver cgroupRoot clusterDomain containerLogMaxSize containerRuntimeEndpoint contentType
    configMapAndSecretChangeDetectionStrategy cpuManagerPolicy hairpinMode healthzBindAddress
    imagePullCredentialsVerificationPolicy imageServiceEndpoint kind kubeReservedCgroup kubeletCgroups memoryManagerPolicy
    memoryReservationPolicy podCIDR podLogsDir providerID reservedSystemCPUs resolvConf showHiddenMetricsForVersion
    staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile tlsMinVersion tlsPrivateKeyFile
    topologyManagerPolicy topologyManagerScope volumePluginDir`,
  [TEXT_MAPPING]: `
    cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod kubeReserved
    qosReserved systemReserved topologyManagerPolicyOptions`,
  'a mapping': `
    authentication authorization crashLoopBackOff featureGates logging memorySwap staticPodURLHeader tracing
    userNamespaces`,
  'a list': `
    allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist registerWithTaints
    reservedMemory shutdownGracePeriodByPodPriority tlsCipherSuites tlsCurvePreferences`,
}

/** By the name in lower case, since the operator ignores case. */
export const KUBELET_SETTINGS = new Map(
  Object.entries(NAMES_BY_TYPE).flatMap(([type, names]) =>
    [...wordsOf(names)].map((name) => [name.toLowerCase(), { name, type: type as SettingType }] as const),
  ),
)

const SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 }
const PART_OF_A_DURATION = /(\d+\.?\d*|\.\d+)(h|ms|m|s|us|µs|ns)/g
const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/

/** Undefined unless it is a duration as Go writes them. */
export function secondsIn(value: unknown): number | undefined {
  if (value === '0') return 0
  if (typeof value !== 'string' || value === '' || !/^[+-]?$/.test(value.replace(PART_OF_A_DURATION, '')))
    return undefined
  return [...value.matchAll(PART_OF_A_DURATION)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (SECONDS[unit] ?? 0),
    0,
  )
}

/** Undefined unless it is a quantity of Kubernetes, such as 500m or 2Gi. */
export function amountIn(value: unknown): number | undefined {
  if (typeof value === 'number') return value
  const [, digits, binary, decimal = ' '] = (typeof value === 'string' && QUANTITY.exec(value)) || []
  if (digits === undefined) return undefined
  return Number(digits) * (binary ? 1024 ** ' KMGTPE'.indexOf(binary) : 1000 ** ('num kMGTPE'.indexOf(decimal) - 3))
}

export const HAS_TYPE: Record<SettingType, (value: unknown) => boolean> = {
  'a whole number': Number.isInteger,
  'a number': (value) => typeof value === 'number',
  'true or false': (value) => typeof value === 'boolean',
  'a duration, such as 90s': (value) => secondsIn(value) !== undefined,
  'text': (value) => typeof value === 'string',
  [TEXT_MAPPING]: (value) =>
    isObject(value) && Object.values(value).every((inner) => inner === null || typeof inner === 'string'),
  'a mapping': isObject,
  'a list': Array.isArray,
}

/** To set one of these changes nothing, since every node has it so. */
const USUAL: JsonObject = {
  containerLogMaxSize: '50Mi',
  kubeAPIBurst: 100,
  kubeAPIQPS: 50,
  maxPods: 250,
  nodeStatusReportFrequency: 300,
  nodeStatusUpdateFrequency: 10,
  podPidsLimit: 4096,
  protectKernelDefaults: true,
  rotateCertificates: true,
  serializeImagePulls: false,
  serverTLSBootstrap: true,
}
/** The operator takes a zero in these for "not set". */
const UNSET_IF_ZERO = wordsOf(`
  enableContentionProfiling eventBurst evictionMaxPodGracePeriod kernelMemcgNotification kubeAPIBurst maxOpenFiles maxPods
  nodeLeaseDurationSeconds podsPerCore port readOnlyPort registryBurst rotateCertificates runOnce serverTLSBootstrap
`)
/** These go to a file of their own, and the kubelet gets them as flags. */
const SIZED = ['cpu', 'memory', 'ephemeral-storage']

/** The settings that the kubelet has, under their proper names. The operator drops any other. */
export function kubeletSettingsIn(written: unknown): JsonObject {
  const entries = Object.entries(fieldsOf(written)).flatMap(([key, value]) => {
    const setting = KUBELET_SETTINGS.get(key.toLowerCase())
    return setting && value !== null ? [[setting.name, value]] : []
  })
  return Object.fromEntries(entries) as JsonObject
}

/** A later operator reads a number or a boolean as text, where the kubelet wants text. */
export function withTextForScalars(settings: JsonObject): JsonObject {
  const asText = (value: unknown): unknown =>
    typeof value === 'number' || typeof value === 'boolean' ? String(value) : value
  const entries = Object.entries(settings).map(([name, value]) => {
    const type = KUBELET_SETTINGS.get(name.toLowerCase())?.type
    if (type !== TEXT_MAPPING || !isObject(value)) return [name, type === 'text' ? asText(value) : value]
    return [name, Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, asText(inner)]))]
  })
  return Object.fromEntries(entries) as JsonObject
}

const reservedWhere = (written: unknown, isSized: boolean): JsonObject =>
  Object.fromEntries(
    Object.entries(fieldsOf(withTextForScalars(kubeletSettingsIn(written)).systemReserved)).filter(
      ([name]) => SIZED.includes(name) === isSized,
    ),
  )

export const sizedResourcesIn = (written: unknown): JsonObject => reservedWhere(written, true)

/** What makes kubelet.conf differ from the usual one. */
export function kubeletConfIn(written: unknown): JsonObject {
  const settings = { ...withTextForScalars(kubeletSettingsIn(written)), systemReserved: reservedWhere(written, false) }
  const entries = Object.entries<unknown>(settings).flatMap(([name, given]) => {
    const isDuration = KUBELET_SETTINGS.get(name.toLowerCase())?.type === 'a duration, such as 90s'
    const value = isDuration ? (secondsIn(given) ?? given) : given
    const isUnset = ['kind', 'apiVersion'].includes(name) || (!value && (isDuration || UNSET_IF_ZERO.has(name)))
    return isUnset || isDeepStrictEqual(value, USUAL[name]) ? [] : [[name, value]]
  })
  return Object.fromEntries(entries) as JsonObject
}
