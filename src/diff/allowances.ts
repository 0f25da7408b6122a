// Differences that are expected between two kinds of side, and so are left out of a comparison.
import type { Spec } from '../../schemas/spec.js'
import { canonical } from '../core/json.js'
import { isOlder, isSpec2 } from '../core/versions.js'
import { readDocument } from '../documents/read.js'
import { toYaml } from '../documents/yaml-dialect.js'
import { isConfig2 } from '../ignition/config.js'
import { parse } from '../ignition/index.js'
import { KERNEL_ARGUMENTS_SINCE } from '../render/pool-config.js'
import { KUBECONFIG_PATH } from '../sources/node-files.js'
import { withoutEmptyFields } from './fields.js'
import { contentsOf, type Item, piecesOf } from './items.js'
import type { PoolSide } from './machine.js'

export interface Allowance {
  reason: string
  /** Gives the item without what is expected to differ, or nothing if that is all of it. */
  adjust: (item: Item) => Item[]
}

const isKubeconfig = ({ kind, name }: Item): boolean => kind === 'file' && name === KUBECONFIG_PATH

const lacksKubeconfig = ({ kind, machine }: PoolSide): boolean =>
  kind === 'manifests' && !machine?.items.some(isKubeconfig)

const KUBECONFIG: Allowance = {
  reason: "the node's kubeconfig, which manifests do not hold (see --bootstrap-kubeconfig and --apiserver-url)",
  adjust: (item) => (isKubeconfig(item) ? [] : [item]),
}

const KUBECONFIG_LAYOUT: Allowance = {
  reason: "the indentation and empty fields of the node's kubeconfig",
  adjust(item) {
    const document = isKubeconfig(item) ? readDocument(contentsOf(item), item.name).value : undefined
    if (!document) return [item]
    return [{ ...item, pieces: piecesOf(toYaml(withoutEmptyFields(canonical(document.value)))) }]
  },
}

const EMPTY_DROP_INS: Allowance = {
  reason: 'empty drop-ins, which the Go server sends in a form that spec 2 Ignition skips',
  adjust: (item) => (item.kind === 'drop-in' && contentsOf(item).length === 0 ? [] : [item]),
}

/** Each request below spec 3.3 adds Ignition's kernel arguments to the Go server's cached MachineConfig for good. */
function repeatedKernelArguments({ machine }: PoolSide, spec: Spec): Allowance {
  const { config } = parse(machine?.rendered?.spec?.config)
  const moved = (config && !isConfig2(config) && config.kernelArguments?.shouldExist) || []
  const belongOnce = isOlder(spec, KERNEL_ARGUMENTS_SINCE)
  const isExpected = (argument: string, index: number, all: string[]): boolean =>
    !moved.includes(argument) || (belongOnce && all.indexOf(argument) === index)
  return {
    reason: 'repeats of a kernel argument, which the Go server adds again at each request',
    adjust(item) {
      const given = item.fields.get('kernelArguments')
      if (!Array.isArray(given)) return [item]
      const fields = new Map(item.fields)
      const expected = given.filter(isExpected)
      if (expected.length > 0) fields.set('kernelArguments', expected)
      else fields.delete('kernelArguments')
      return [{ ...item, fields }]
    },
  }
}

function againstTheGoServer(goServer: PoolSide, spec: Spec): Allowance[] {
  return [KUBECONFIG_LAYOUT, repeatedKernelArguments(goServer, spec), ...(isSpec2(spec) ? [EMPTY_DROP_INS] : [])]
}

export function allowancesFor(sides: PoolSide[], spec: Spec | undefined): Allowance[] {
  const goServer = sides.find(({ kind }) => kind === 'go-server')
  return [
    ...(sides.some(lacksKubeconfig) ? [KUBECONFIG] : []),
    ...(goServer && spec ? againstTheGoServer(goServer, spec) : []),
  ]
}
