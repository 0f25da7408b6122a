// The one judge. Every command and the webhook come here, and choose only what to do with the findings.
import { KEYS, metadata, type MachineConfig, type Metadata, type Pool } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { distinct, type Finding } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { groupBy } from '../core/lists.js'
import type { Release } from '../core/versions.js'
import { isConfig2, type Config } from '../ignition/config.js'
import { TranslationContext } from '../ignition/context.js'
import { modelOf, stepsOf } from '../ignition/model.js'
import { stepsToModel } from '../ignition/translate.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf, titleOfObject, type Located } from '../kubernetes/objects.js'
import {
  inMergeOrder,
  mergeModels,
  mergePool,
  selectedBy,
  type MergedPool,
  type PoolParts,
} from '../machineconfig/merge.js'
import { isAuthored, isControlPlane, isGenerated, isHostConfig, isRendered } from '../machineconfig/objects.js'
import {
  readMachineConfig,
  withDaemonModes,
  type ConfigOptions,
  type ParsedMachineConfig,
} from '../machineconfig/read.js'
import { aboutAuthored, asErrorIfMistake, isSilenced, withFinalSeverity } from '../machineconfig/severity.js'
import type { OperatorInputs } from '../operator/files.js'
import type { Part, Scope } from './rule.js'
import { applyRules } from './rules/index.js'

export type ReadConfig = (manifest: Manifest<MachineConfig>) => ParsedMachineConfig

export interface Judgement {
  /** Undefined if the parts cannot be merged. */
  merged?: MergedPool
  /** Those of each part, and those of the merge. */
  findings: Finding[]
  /** Those of the merge alone, before anything is silenced. */
  ofMerge: Finding[]
}

function scopesOf({ metadata }: Manifest<MachineConfig>): Scope[] {
  if (isRendered(metadata)) return ['rendered']
  // Nobody can change what the operator generates.
  if (isGenerated(metadata)) return []
  return isHostConfig(metadata) ? ['MachineConfig', 'host'] : ['MachineConfig']
}

/** One MachineConfig by itself. */
export function judgeConfig(manifest: Manifest<MachineConfig>, options: ConfigOptions): ParsedMachineConfig {
  const { model, findings } = readMachineConfig(manifest, options)
  if (!model) return { model, findings }
  const subject = { model, parts: [{ manifest, model }] }
  const ofRules = scopesOf(manifest).flatMap((scope) => applyRules(scope, subject))
  return { model, findings: [...findings, ...withFinalSeverity(ofRules, [manifest], options)] }
}

function judgeMerge(pool: PoolParts, parts: Part[], options: ConfigOptions): Omit<Judgement, 'findings'> {
  const models = parts.map(({ model }) => model)
  const [rendered] = parts
  if (pool.rendered && rendered?.manifest.value) {
    return { merged: { model: withDaemonModes(rendered.model), machineConfig: rendered.manifest.value }, ofMerge: [] }
  }
  const model = mergeModels(models, pool.release)
  const ofRules = applyRules('pool', { model, parts, release: pool.release, pool: pool.poolManifest })
  const { merged, findings } = mergePool(pool, model, options)
  // The merged config has each mode of its parts, and those have been judged.
  const ofMerging = findings.filter(({ code }) => code !== 'decimal-mode').map(asErrorIfMistake)
  return { merged, ofMerge: [...aboutAuthored(ofRules, pool.parts), ...ofMerging] }
}

/** Merges a pool's MachineConfigs as the operator of its release does, and applies every rule. */
export function judgePool(pool: PoolParts, read: ReadConfig, options: ConfigOptions): Judgement {
  const parsed = pool.parts.map((manifest) => ({ manifest, ...read(manifest) }))
  const parts = parsed.flatMap(({ manifest, model }) => (model ? [{ manifest, model }] : []))
  const { merged, ofMerge } = judgeMerge(pool, parts, options)
  const objects = [...pool.parts, pool.poolManifest ?? []].flat()
  const findings = [...parsed.flatMap((part) => part.findings), ...withFinalSeverity(ofMerge, objects, options)]
  return { merged: parts.length === parsed.length ? merged : undefined, findings: distinct(findings), ofMerge }
}

/**
 * What admins wrote, as the operator would select it, also for a pool that names a rendered config. A cluster has pools
 * that a repository lacks, so a role that no pool selects stands for a custom pool of its name.
 */
export function poolsAsWritten(
  pools: Manifest<Pool>[],
  machineConfigs: Manifest<MachineConfig>[],
  release?: Release,
): PoolParts[] {
  const written = machineConfigs.filter(({ metadata }) => isAuthored(metadata) && !isHostConfig(metadata))
  const common = { release, controller: undefined }
  const given = pools.flatMap((poolManifest): PoolParts[] => {
    const { name, value } = poolManifest
    return value ? [{ ...common, pool: name, poolManifest, parts: selectedBy(value, written, release) }] : []
  })
  const selected = new Set(given.flatMap(({ parts }) => parts))
  const roleOf = ({ metadata, name }: Manifest<MachineConfig>): string => metadata.labels?.[KEYS.role] ?? name
  const ofWorker = written.filter((manifest) => roleOf(manifest) === 'worker')
  const ofRoles = [
    ...groupBy(
      written.filter((manifest) => !selected.has(manifest)),
      roleOf,
    ),
  ].map(([pool, own]) => {
    const parts = new Set([...(isControlPlane(pool) ? [] : ofWorker), ...own])
    return { ...common, pool, parts: inMergeOrder([...parts], release) }
  })
  return [...given, ...ofRoles]
}

/** A bare config may be for any image, so nothing that is particular to RHCOS applies. */
export function judgeBareConfig(config: Config, spec: Spec): Finding[] {
  const model = isConfig2(config)
    ? stepsToModel(stepsOf(config), { unsetFileMode: undefined }, new TranslationContext())
    : modelOf(config)
  return applyRules('Ignition', { model, parts: [], spec })
}

/** The objects that are written for a cluster's operator. What it has stored, it has judged itself. */
export function judgeOperatorObjects(
  inputs: OperatorInputs,
  documents: Located[],
  { ignore }: ConfigOptions,
): Finding[] {
  const isWritten = ({ object, place }: Located): boolean => place.file !== undefined && !isObject(object.status)
  const metadataOf = ({ object }: Located): Metadata | undefined => metadata.safeParse(object.metadata).data
  const titled = (located: Located): Located => ({
    ...located,
    place: { ...located.place, object: titleOfObject(located.object) },
  })
  const objects = inputs.objects.map(titled)
  // Files with a ControllerConfig stand in for the operator, and may use its names.
  const hasOperator = documents.every(({ object }) => object.kind !== 'ControllerConfig')
  const written = (hasOperator ? documents : []).map(titled).filter((located) => {
    const own = located.object.kind === 'MachineConfig' && metadataOf(located)
    return own && isAuthored(own) && fieldsOf(located.object.metadata).uid === undefined
  })
  const byTitle = new Map([...objects, ...written].filter(isWritten).map((located) => [located.place.object, located]))
  const operator = { ...inputs, objects, written }
  return applyRules('operator', { model: { ignition: {} }, parts: [], release: inputs.release, operator }).filter(
    (found) => {
      const located = byTitle.get(found.object)
      return located && !isSilenced(found, metadataOf(located), ignore)
    },
  )
}
