import { isDeepStrictEqual } from 'node:util'
import type { Config3 } from '../../schemas/ignition3.js'
import type { MachineConfigSpec } from '../../schemas/kubernetes.js'
import { canonical } from '../core/json.js'
import { isOlder, type Release } from '../core/versions.js'
import { type Config, isBlank, isConfig2, specOf } from '../ignition/config.js'
import { TranslationContext } from '../ignition/context.js'
import { modelOf } from '../ignition/model.js'
import { readConfig } from '../ignition/read.js'
import { writeModel } from '../ignition/translate.js'
import { convertAsTheOperator } from './conversion.js'
import { mergeAsWritten, mergeSettings, type PoolParts } from './merge.js'
import { DAEMON_SPEC } from './operator.js'

// The operator names a rendered config by a hash of its bytes, so any change to them updates every node of the pool,
// whether or not it changes the machine. What this file gives is equal exactly when those bytes are.

const inSpec3 = (config: Config): Config3 | undefined => (isConfig2(config) ? convertAsTheOperator(config) : config)

/** Undefined if the operator cannot convert one of the configs, or their merge is not valid. */
function renderedFrom(configs: Config[], release?: Release): Config | undefined {
  const converted = configs.flatMap((config) => inSpec3(config) ?? [])
  if (converted.length < configs.length) return undefined
  const merged = mergeAsWritten(converted.map(modelOf), release)
  return writeModel(merged, DAEMON_SPEC, new TranslationContext())
}

export const operatorCanRender = (config: Config): boolean =>
  !isOlder(DAEMON_SPEC, specOf(config)) && renderedFrom([config]) !== undefined

/** True if the operator renders the same bytes from either config. */
export const rendersAlike = (a: Config, b: Config): boolean =>
  operatorCanRender(a) && isDeepStrictEqual(renderedFrom([a]), renderedFrom([b]))

function readAll(given: unknown[]): Config[] | undefined {
  const present = given.filter((config) => !isBlank(config))
  const configs = present.flatMap((config) => readConfig(config, { path: [] }, new TranslationContext()) ?? [])
  return configs.length === present.length ? configs : undefined
}

/** The `spec.config` of a MachineConfig in spec 3, as the operator compares it, or as written if it cannot convert it. */
export function configAsTheOperatorReads(given: unknown): Config | undefined {
  const configs = readAll([given])
  return configs && (renderedFrom(configs) ?? configs[0])
}

/** The spec of the rendered config that the operator makes for a pool. Undefined if it cannot make one. */
export function specAsTheOperatorRenders(pool: PoolParts): MachineConfigSpec | undefined {
  const configs = readAll(pool.parts.map(({ value }) => value?.spec?.config))
  const config = configs && renderedFrom(configs, pool.release)
  return config && (canonical({ ...mergeSettings(pool), config }) as MachineConfigSpec)
}
