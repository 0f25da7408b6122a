import { Command } from 'commander'
import { UserError } from '../../core/errors.js'
import { gatherFacts } from '../../report/check.js'
import { situationOf } from '../../report/facts.js'
import { explainMachine, type Explanation } from '../../report/why.js'
import { readGivenPolicy } from '../../retirement/policy-file.js'
import { CHECKING } from '../../sources/input-file.js'
import { type LifecycleFlags, lifecycleOptions, withOptions } from '../flags.js'
import { loadInputs, namesOnlyOwnFiles, withInputOptions, type InputFlags } from '../inputs.js'
import { print, printJson, stepsText, warn, worded } from '../output.js'

function verdictOf({ machine, joined, failedStep }: Explanation): string {
  if (joined) return `${machine} has joined the cluster.`
  if (failedStep) return `${machine} has not joined. The first step that failed is: ${failedStep}`
  return `${machine} is not known to have joined, and no step is known to have failed.`
}

async function run(asked: string, flags: InputFlags & LifecycleFlags & { json?: boolean }): Promise<void> {
  const { objects, renderer } = await loadInputs(namesOnlyOwnFiles(flags) ? { ...flags, from: [] } : flags, CHECKING)
  const given = flags.policy === undefined ? undefined : await readGivenPolicy(flags.policy)
  const { facts, policy } = await gatherFacts(objects, await renderer.prepare(), { ...flags, policy: given })
  for (const found of facts.unread) warn(worded(found))
  const explanation = await explainMachine(asked, objects, situationOf(facts, policy, {}))
  if (!explanation) {
    throw new UserError(
      `no Machine, BareMetalHost, Node, request or certificate signing request is known for ${asked}; try its IP address`,
    )
  }
  if (flags.json) printJson(explanation)
  else print(`${stepsText(explanation.steps)}\n\n${verdictOf(explanation)}`)
  if (!explanation.joined) process.exitCode = 1
}

export const whyCommand = (): Command =>
  withOptions(withInputOptions(new Command('why')), lifecycleOptions())
    .description('follow one machine from its pointer config to its Node, and name the first step that failed')
    .argument('<machine>', 'a Machine, a host, a Node, or an IP or MAC address')
    .option('--json', 'print the steps as JSON')
    .action(run)
