// Opens what the flags of `check` name, and has each cluster in it judged.
import { existsSync } from 'node:fs'
import type { Spec } from '../../schemas/spec.js'
import { readRelease } from '../cluster/operators.js'
import { UserError } from '../core/errors.js'
import type { Finding } from '../core/finding.js'
import type { Release } from '../core/versions.js'
import { isCompared } from '../diff/other-inputs.js'
import { DISK } from '../files/worktree.js'
import type { Objects } from '../kubernetes/objects.js'
import { Catalog } from '../render/catalog.js'
import { check, withoutOlderFindings } from '../report/check.js'
import type { Report } from '../report/report.js'
import { type ClusterReport, fleetReport } from '../repository/fleet.js'
import { type Checkout, isRepository, survey } from '../repository/survey.js'
import { readGivenPolicy } from '../retirement/policy-file.js'
import { beforeAndAfter, onlyInCluster, withTheirPools } from '../sources/base.js'
import { objectsOfFiles } from '../sources/file-objects.js'
import { CHECKING } from '../sources/input-file.js'
import { baseDirectoryOf, objectsOfSources, readSources, type Input, type ReadOptions } from '../sources/read-inputs.js'
import { readRevision } from '../sources/revision.js'
import type { LifecycleFlags } from './flags.js'
import { namesOnlyOwnFiles, openObjects, rendererOf, stateOf, type InputFlags } from './inputs.js'

export interface CheckFlags extends InputFlags, LifecycleFlags {
  base?: string
  to?: Release
  specs?: Spec[]
  strict?: boolean
}

/** One side of what is judged. */
interface Judged {
  objects: Objects
  surveyed?: Finding[]
}

export const pathsOf = ({ from = [] }: CheckFlags): string[] => from.filter((input) => typeof input === 'string')

const readOptions = ({ exclude }: CheckFlags): ReadOptions => ({ ...CHECKING, exclude, surveys: true })
const rootOf = (inputs: Input[]): Promise<string> | string => (inputs.length === 1 ? baseDirectoryOf(inputs) : '.')

const asOneCluster = (base: Checkout | Objects): Judged => ({
  objects: 'files' in base ? objectsOfSources(base) : base,
})

async function openCheckout(inputs: Input[], flags: CheckFlags): Promise<Checkout> {
  return {
    ...(await readSources(inputs, readOptions(flags))),
    root: await rootOf(inputs),
    worktree: DISK,
    isComposed: inputs.length > 1,
  }
}

async function openBase(base: string, flags: CheckFlags): Promise<Checkout | Objects> {
  if (!flags.from) throw new UserError('--base needs the changed inputs, given as paths', 2)
  if (base === 'cluster') return openObjects({ ...flags, from: undefined }, CHECKING)
  if (base === '-' && flags.from.includes('-'))
    throw new UserError('only one of --from and --base can be standard input', 2)
  if (base === '-' || existsSync(base)) return openCheckout([base], flags)
  return { ...(await readRevision(base, pathsOf(flags), readOptions(flags))), root: await rootOf(flags.from) }
}

async function reportOnObjects(
  { objects: files, surveyed }: Judged,
  base: Judged | undefined,
  given: CheckFlags,
): Promise<Report> {
  // The change is for the cluster that runs the base.
  const flags = {
    ...given,
    payloadVersion: given.payloadVersion ?? (base && (await readRelease(base.objects)).version),
  }
  const policy = flags.policy === undefined ? undefined : await readGivenPolicy(flags.policy)
  const catalogOf = async (objects: Objects): Promise<Catalog> => (await rendererOf(objects, flags, CHECKING)).prepare()
  if (!base)
    return check(files, flags.from?.length === 0 ? undefined : await catalogOf(files), { ...flags, policy, surveyed })

  const isApplied = base.objects.origin !== 'repository' && files.origin === 'repository'
  const [before, after] = isApplied ? await beforeAndAfter(base.objects, files, isCompared) : [base.objects, files]
  const old = {
    ...(await stateOf(before, flags)),
    onlyInCluster: isApplied ? await onlyInCluster(base.objects, files) : [],
  }
  const objects = isApplied ? withTheirPools(files, after) : files
  const report = await check(objects, await catalogOf(objects), {
    ...flags,
    policy,
    surveyed,
    change: [old, await stateOf(after, flags)],
  })
  // Of a cluster, only its manifests are judged again.
  const earlier = isApplied ? objectsOfFiles([]) : before
  return withoutOlderFindings(
    report,
    await check(earlier, old.catalog, { ...flags, policy, to: undefined, surveyed: base.surveyed ?? [] }),
  )
}

async function reportOnRepository(
  next: Checkout,
  base: Checkout | Objects | undefined,
  flags: CheckFlags,
): Promise<Report> {
  const isSurveyed = base && 'files' in base && (await isRepository(base))
  const { clusters, findings, machines } = await survey(isSurveyed ? [next, base] : [next])
  const running = base && !isSurveyed ? asOneCluster(base) : undefined
  const reports: ClusterReport[] = []
  const shared = { name: '', sides: findings.map(() => []) }
  const hasShared = clusters.some(({ name }) => name === '')
  for (const { name, sides } of hasShared ? clusters : [...clusters, shared]) {
    const [after, before = running] = sides.map((files, side) => ({
      objects: objectsOfFiles(files),
      surveyed: name === '' ? findings[side] : [],
    }))
    const isEmpty = after?.objects.documents?.length === 0 && clusters.some((other) => other.name !== '')
    if (after)
      reports.push({ name, report: await reportOnObjects(after, isEmpty && running ? undefined : before, flags) })
  }
  return { ...fleetReport(reports), bareConfigs: machines }
}

export async function reportOf(flags: CheckFlags): Promise<Report> {
  const base = flags.base === undefined ? undefined : await openBase(flags.base, flags)
  const next = flags.from && (await openCheckout(flags.from, flags))
  // A pipe or a directory that holds nothing at all is more likely a failed command than a repository.
  const holdsAnything = (side: Checkout | Objects | undefined): boolean =>
    side !== undefined && 'files' in side && side.files.some(({ bytes }) => bytes?.toString().trim() !== '')
  const isLastFileDeleted = holdsAnything(base) && next?.files.length === 0
  if (next && (holdsAnything(next) || isLastFileDeleted) && (await isRepository(next)))
    return reportOnRepository(next, base, flags)

  const own = namesOnlyOwnFiles(flags) ? { ...flags, from: [] } : flags
  const objects = next ? objectsOfSources(next) : await openObjects(own, CHECKING)
  return reportOnObjects({ objects }, base && asOneCluster(base), own)
}
