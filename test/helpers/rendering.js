import { gzipSync } from 'node:zlib'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { candidatesFor } from '../../dist/src/render/negotiate.js'
import { Renderer } from '../../dist/src/render/renderer.js'
import { openDirectory } from '../../dist/src/sources/follow.js'
import { directory } from './files.js'
import { base64, machineConfig, pool, renderedPool } from './manifests.js'

/** For configs that are valid Ignition, and that the operator would refuse. */
export const BEYOND_THE_OPERATOR = { ignore: ['operator-rejects'] }

export async function snapshotOf(path, extras) {
  const source = await openDirectory(path, extras)
  source.close()
  return source.snapshot()
}

export async function rendererOf(path, { extras, ...options } = {}) {
  const snapshot = await snapshotOf(path, extras)
  return new Renderer({ snapshot: () => snapshot }, { ...NO_OPTIONS, ...options })
}

/** What a directory with these files serves for pool worker: `{ config, text, findings }`, or a failure. */
export async function served(files, spec = '3.5.0', options) {
  const renderer = await rendererOf(directory(files), options)
  const result = renderer.answer('worker', candidatesFor(spec))
  if (!result.ok) return result
  const answer = result.value
  const translation = renderer.current.translation('worker', [answer.spec]).value
  return {
    config: answer.config,
    text: answer.body().bytes.toString(),
    findings: [...renderer.current.inputFindings(), ...translation.findings],
  }
}

/** Files in which pool worker merges these configs, as MachineConfigs `N-part`. Whole objects are taken as they are. */
export function mergedWorker(...configs) {
  const parts = configs.map((config, index) =>
    config.kind ? config : machineConfig(`${index}-part`, 'worker', config),
  )
  return { 'all.json': [pool('worker'), ...parts] }
}

/** Files in which pool worker names this config as its rendered config, `rendered-1`. */
export function renderedWorker(config, ...others) {
  const rendered = config.kind ? config : machineConfig('rendered-1', undefined, config)
  return { 'all.json': [renderedPool('worker', 'rendered-1'), rendered, ...others] }
}

export const servedFromRendered = (config, spec, ...others) => served(renderedWorker(config, ...others), spec)

export const gzipped = (text) => ({ compression: 'gzip', source: `data:;base64,${base64(gzipSync(text))}` })
export const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } })

export const fileAt = (config, path) => config.storage.files.find((file) => file.path === path)

/** A refusal as its code, then the object and field of each of its findings. */
export const causesOf = ({ code, findings }) => [code, ...findings.map(({ object, path }) => `${object}: ${path}`)]
