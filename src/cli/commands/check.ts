import { Command } from 'commander'
import { NO_POLICY, type Policy } from '../../../schemas/policy.js'
import { FindingsError, UserError } from '../../core/errors.js'
import { distinct, finding, isError, type Finding } from '../../core/finding.js'
import { hopsBetween, nameOf, parseRelease, type Release } from '../../core/release.js'
import { readContents } from '../../files/read-file.js'
import { withOperatorSeverity } from '../../machineconfig/read.js'
import { watchFleet } from '../../nodes/fleet.js'
import { candidatesFor, Renderer } from '../../render/renderer.js'
import { assess } from '../../report/assess.js'
import { inputFacts, NO_CLUSTER } from '../../report/facts.js'
import { retiredUnder } from '../../report/monitor.js'
import { loadPolicy } from '../../retirement/policy-file.js'
import { usageStoreFor } from '../../retirement/usage/stores.js'
import { readUsage } from '../../retirement/usage/tracker.js'
import { invalid, lifecycleOptions, strictOption, withOptions, type LifecycleFlags } from '../flags.js'
import { eventually, loadInputs, SILENT, withInputOptions, type InputFlags } from '../inputs.js'
import { print, printJson, strictly } from '../output.js'
import { reportText } from '../report-text.js'

interface Flags extends InputFlags, LifecycleFlags {
  to?: Release
  json?: boolean
  strict?: boolean
}

const MOST_HOPS = 100

function checkUpgrade(from: Release | undefined, to: Release): void {
  if (!from) throw new UserError('--to needs the running release as --payload-version, such as 4.20.3', 2)
  const hops = hopsBetween(from, to)
  if (hops < 0) throw new UserError(`--to ${nameOf(to)} is older than the running release, ${nameOf(from)}`, 2)
  if (hops > MOST_HOPS)
    throw new UserError(`--to must be a release of major ${from.major}, at most ${MOST_HOPS} minors ahead`, 2)
}

async function readPolicy(file: string | undefined): Promise<Policy> {
  if (file === undefined) return NO_POLICY
  const { policy, errors } = loadPolicy(await readContents(file), file)
  if (!policy) throw new FindingsError(errors)
  return policy
}

/** What a server does not trouble itself with: the fields of MachineConfigs that no pool uses, and the notes of translations. */
function findingsBeyondServing(renderer: Renderer): Finding[] {
  const { snapshot } = renderer
  if (!snapshot) return []
  const { pools, machineConfigs } = snapshot
  const translations = [...renderer.poolNames].flatMap((pool) =>
    (['2.4.0', '3.6.0'] as const).map((spec) => renderer.translation(pool, candidatesFor(spec))),
  )
  return [
    ...machineConfigs.flatMap((manifest) => renderer.read(manifest).findings),
    ...translations.flatMap((translation) => translation.value?.findings ?? []),
    ...(pools.length > 0
      ? []
      : [
          finding(
            machineConfigs.length > 0 ? 'warning' : 'error',
            'missing-input',
            'there is no MachineConfigPool, so nothing is served',
            undefined,
            'Check the path, or add a pool such as examples/pools/worker.yaml.',
          ),
        ]),
  ].filter(({ severity }) => severity !== 'change')
}

async function check(flags: Flags): Promise<void> {
  const { to, stateDir } = flags
  const release = parseRelease(flags.payloadVersion)
  if (to) checkUpgrade(release, to)
  const policy = await readPolicy(flags.policy)
  // A policy and a usage record can be checked by themselves.
  const isAlone = flags.from === undefined && !flags.kubeconfig && (stateDir ?? flags.policy) !== undefined
  const { renderer, api } = isAlone
    ? { renderer: new Renderer({ snapshot: () => undefined }), api: undefined }
    : await loadInputs(flags)
  const store = usageStoreFor(stateDir, api)
  const usage = await readUsage(store)
  const inputs = inputFacts(renderer)
  const assessed = assess(
    {
      ...inputs,
      findings: distinct([...inputs.findings, ...findingsBeyondServing(renderer)]).map(withOperatorSeverity),
      now: Date.now(),
      release,
      usage,
      retired: retiredUnder(policy, usage.retired),
      fleet: api ? await eventually(watchFleet(api, SILENT).fleet) : NO_CLUSTER,
    },
    policy,
    to,
  )

  const report = { ...assessed, findings: assessed.findings.map(strictly(flags.strict)) }
  if (flags.json) printJson(report)
  else print(reportText(report, { record: store !== undefined, policy: flags.policy !== undefined }))
  if (report.findings.some(isError) || report.upgrade?.some(({ blockers }) => blockers.length > 0)) process.exitCode = 1
}

export const checkCommand = (): Command =>
  withOptions(withInputOptions(new Command('check')), lifecycleOptions())
    .description('show what can be served, what is wrong, and what blocks an upgrade')
    .option(
      '--to <release>',
      'walk the upgrade to this release',
      (text) => parseRelease(text) ?? invalid('Give a release such as 4.24.'),
    )
    .option('--json', 'print the report as JSON')
    .addOption(strictOption())
    .action(check)
