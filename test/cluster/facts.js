import { toNodeFacts } from '../../dist/src/cluster/nodes.js'
import { daemonAnnotations, node } from '../helpers/kubernetes-objects.js'
import { GROUP, pool } from '../helpers/manifests.js'

export const HOLD = `${GROUP}/hold`
export const HELD = { annotations: { [HOLD]: '' } }
export const WORKING = { annotations: daemonAnnotations('old', 'new', 'Working') }

/** The facts of a worker that runs the config `old`. */
export function facts(name, options, metadata) {
  const object = node(name, 'worker', 'old', options)
  return toNodeFacts({ ...object, metadata: { ...object.metadata, resourceVersion: '1', ...metadata } })
}

export const paused = (name, spec) => pool(name, { paused: true, configuration: { name: 'new' }, ...spec })
