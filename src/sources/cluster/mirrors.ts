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
import { machineConfigApi, type Api } from '../../kubernetes/api.js'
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
  apiServerCa: Mirror<string | undefined>
  osConfigs: Mirror<MachineOSConfig[]>
  osBuilds: Mirror<MachineOSBuild[]>
}

interface Listeners {
  onChange: () => void
  onLayeringChange: () => void
}

const NO_LAYERING = 'no layered image is served'

const named = (name: string): Record<string, string> => ({ fieldSelector: `metadata.name=${name}` })

export function openMirrors(api: Api, listeners: Listeners, log: Logger, timing: Timing): Mirrors {
  const mirror = <T>(resource: Resource<T>, onChange = listeners.onChange): Mirror<T> =>
    new Mirror(api, resource, onChange, log, timing)
  return {
    pools: mirror({ path: machineConfigApi('machineconfigpools'), project: (object) => manifestOf(toPool, object) }),
    listings: mirror(LISTINGS),
    controllers: mirror({
      path: machineConfigApi('controllerconfigs'),
      query: named(CONTROLLER_CONFIG_NAME),
      project: (object) => manifestOf(toControllerConfig, object),
    }),
    apiServerCa: mirror({
      path: `/api/v1/namespaces/${OPERATOR_NAMESPACE}/configmaps`,
      query: named('kubeconfig-data'),
      project: (object) => ifValid(configMap)(object)[0]?.binaryData?.['ca-bundle.crt'],
      optional: 'nodes get the CA of the bootstrap token',
    }),
    osConfigs: mirror(
      { path: machineConfigApi('machineosconfigs'), project: ifValid(machineOSConfig), optional: NO_LAYERING },
      listeners.onLayeringChange,
    ),
    osBuilds: mirror(
      { path: machineConfigApi('machineosbuilds'), project: ifValid(machineOSBuild), optional: NO_LAYERING },
      listeners.onLayeringChange,
    ),
  }
}
