import type { Logger } from 'pino'
import * as z from 'zod'
import { finding } from '../core/finding.js'
import { parseRelease, type Release } from '../core/release.js'
import { ok, type Failure, type Result } from '../core/result.js'
import type { Api } from '../kubernetes/api.js'
import { Mirror } from '../kubernetes/mirror.js'

export interface KnownRelease {
  /** In full, such as 4.20.3. */
  version: string
  release: Release
  /** The version that an unfinished upgrade leads to. */
  upgradingTo?: string
}

export interface UnknownRelease extends Failure {
  why: string
}

export type RunningRelease = Result<KnownRelease, UnknownRelease>

export interface ReleaseWatch {
  /** Undefined until the first attempt to read it has ended. */
  running: () => RunningRelease | undefined
  close: () => void
}

const CLUSTER_VERSIONS = '/apis/config.openshift.io/v1/clusterversions'
const NAME = 'version'

const clusterVersion = z.object({
  status: z.object({
    desired: z.object({ version: z.string().optional() }).nullish(),
    history: z.array(z.object({ state: z.string().optional(), version: z.string().optional() })).nullish(),
  }),
})

const unknown = (why: string): UnknownRelease => ({
  ok: false,
  why,
  findings: [finding('warning', 'release-unknown', why)],
})

/** The release that `--payload-version` names. */
export function givenRelease(version: string | undefined): RunningRelease {
  if (!version) return unknown('--payload-version is not given')
  const release = parseRelease(version)
  return release ? ok({ version, release }) : unknown('--payload-version is not a release such as 4.20.3')
}

/** A retirement is not undone by a rollback, so a release counts as running only once its upgrade has completed. */
export function runningReleaseOf(object: unknown): RunningRelease {
  const status = clusterVersion.safeParse(object).data?.status
  const desired = status?.desired?.version || undefined
  const version = status?.history?.find(({ state }) => state === 'Completed')?.version ?? desired
  const release = parseRelease(version)
  if (version === undefined || !release) return unknown('the ClusterVersion names no release')
  return ok({ version, release, upgradingTo: desired === version ? undefined : desired })
}

/** Follows the cluster's ClusterVersion. */
export function watchRelease(api: Api, log: Logger): ReleaseWatch {
  const resource = {
    path: CLUSTER_VERSIONS,
    query: { fieldSelector: `metadata.name=${NAME}` },
    project: runningReleaseOf,
    optional: 'the running release is not known',
  }
  const mirror = new Mirror(api, resource, () => undefined, log)
  const unreadable = (cause: string): UnknownRelease => unknown(`the ClusterVersion cannot be read: ${cause}`)
  return {
    running() {
      if (mirror.absence) return unreadable(mirror.absence)
      if (mirror.items) return mirror.items.get(NAME) ?? unknown('the cluster has no ClusterVersion')
      return mirror.outage && unreadable(mirror.outage.cause)
    },
    close: () => mirror.close(),
  }
}
