import type { Logger } from 'pino'
import {
  configMap,
  CONTROLLER_CONFIG_NAME,
  machineOSBuild,
  machineOSConfig,
  OPERATOR_NAMESPACE,
  type ControllerConfig,
  type MachineOSBuild,
  type MachineOSConfig,
  type Pool,
} from '../../../schemas/kubernetes.js'
import type { Result } from '../../core/result.js'
import { machineConfigApi, type Api, type ApiObject } from '../../kubernetes/api.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import { Mirror, type Resource, type Timing } from '../../kubernetes/mirror.js'
import { ifValid, manifestOf } from '../../kubernetes/objects.js'
import { toControllerConfig, toPool } from '../../machineconfig/objects.js'
import { LISTINGS, type Listing } from './machine-configs.js'

/** The resources that a cluster's snapshot is built from. */
export type Mirrors = {
  pools: Mirror<Result<Manifest<Pool>>>
  listings: Mirror<Listing>
  controllers: Mirror<Result<Manifest<ControllerConfig>>>
  /** The API server's current CA, in base64. */
  apiServerCa?: Mirror<string | undefined>
  osConfigs?: Mirror<MachineOSConfig[]>
  osBuilds?: Mirror<MachineOSBuild[]>
}

interface MirrorOptions {
  onChange: () => void
  /** Without it, layered images are not looked for. */
  onLayeringChange: (() => void) | undefined
  needsApiServerCa: boolean
  timing: Timing
}

const NO_LAYERING = 'no layered image is served'

const named = (name: string): Record<string, string> => ({ fieldSelector: `metadata.name=${name}` })

const POOLS = {
  path: machineConfigApi('machineconfigpools'),
  project: (object: ApiObject) => manifestOf(toPool, object),
}

const CONTROLLERS = {
  path: machineConfigApi('controllerconfigs'),
  query: named(CONTROLLER_CONFIG_NAME),
  project: (object: ApiObject) => manifestOf(toControllerConfig, object),
}

const API_SERVER_CA = {
  path: `/api/v1/namespaces/${OPERATOR_NAMESPACE}/configmaps`,
  query: named('kubeconfig-data'),
  project: (object: ApiObject) => ifValid(configMap)(object)[0]?.binaryData?.['ca-bundle.crt'],
  optional: 'nodes get the CA of the bootstrap token',
}

const OS_CONFIGS = {
  path: machineConfigApi('machineosconfigs'),
  project: ifValid(machineOSConfig),
  optional: NO_LAYERING,
}
const OS_BUILDS = { path: machineConfigApi('machineosbuilds'), project: ifValid(machineOSBuild), optional: NO_LAYERING }

export function openMirrors(api: Api, log: Logger, options: MirrorOptions): Mirrors {
  const { onLayeringChange, needsApiServerCa, timing } = options
  const mirror = <T>(resource: Resource<T>, onChange = options.onChange): Mirror<T> =>
    new Mirror(api, resource, onChange, log, timing)
  const mirrors: Mirrors = { pools: mirror(POOLS), listings: mirror(LISTINGS), controllers: mirror(CONTROLLERS) }
  if (needsApiServerCa) mirrors.apiServerCa = mirror(API_SERVER_CA)
  if (onLayeringChange) {
    mirrors.osConfigs = mirror(OS_CONFIGS, onLayeringChange)
    mirrors.osBuilds = mirror(OS_BUILDS, onLayeringChange)
  }
  return mirrors
}
