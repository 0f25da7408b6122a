import { Command } from 'commander'
import { UserError } from '../../core/errors.js'
import type { Objects } from '../../kubernetes/objects.js'
import { gatherFacts } from '../../report/check.js'
import { type Situation, situationOf } from '../../report/facts.js'
import { explainMachine, type Explanation } from '../../report/why.js'
import { type Progress, progressOfNode, progressOfPools } from '../../report/why-stuck.js'
import { readGivenPolicy } from '../../retirement/policy-file.js'
import { CHECKING } from '../../sources/input-file.js'
import { type Stuck, titleOfStuck } from '../../stuck/causes.js'
import {
  type DisclosureFlags,
  disclosureOptions,
  type LifecycleFlags,
  lifecycleOptions,
  withOptions,
} from '../flags.js'
import { type InputFlags, inquiryOf, loadInputs, namesOnlyOwnFiles, withInputOptions } from '../inputs.js'
import { oneLine, print, printJson, stepsText, warn, worded } from '../output.js'

type Flags = InputFlags & LifecycleFlags & DisclosureFlags & { json?: boolean }

const POOL_ARGUMENT = /^(?:pool|mcp|machineconfigpool)\/(.*)/

function stuckText(stuck: Stuck): string {
  const { summary, evidence, fixes, nodes } = stuck
  const repeat =
    nodes.length > 1 && fixes.some((fix) => fix.includes(nodes[0] ?? ''))
      ? ['These commands are for the first node. Run why on each other node for its own.']
      : []
  const details = [...evidence, ...fixes.map((fix, index) => `${index + 1}. ${fix}`), ...repeat]
  return [`${titleOfStuck(stuck)}: ${summary}`, ...details.map((line) => `  ${line}`)].map(oneLine).join('\n')
}

const progressText = (lead: string, { verdict, stuck, hints = [] }: Progress): string =>
  [oneLine(lead + verdict), ...stuck.map(stuckText), hints.map(oneLine).join('\n')].filter(Boolean).join('\n\n')

function joiningText({ machine, failedStep, steps }: Explanation): string {
  const verdict = failedStep
    ? `${machine} has not joined. The first step that failed is: ${failedStep}`
    : `${machine} is not known to have joined, and no step is known to have failed.`
  return `${stepsText(steps)}\n\n${verdict}`
}

interface Answer {
  json: object
  text: string
  isFine: boolean
}

const isFine = ({ state }: Progress): boolean => state === 'done' || state === 'updating'

async function answerFor(
  asked: string | undefined,
  situation: Situation,
  objects: Objects,
  flags: Flags,
): Promise<Answer> {
  const pool = POOL_ARGUMENT.exec(asked ?? '')?.[1]
  if (asked === undefined || pool !== undefined) {
    const progress = await progressOfPools(pool, situation, await inquiryOf(objects, flags))
    return { json: progress, text: progressText('', progress), isFine: isFine(progress) }
  }
  const explanation = await explainMachine(asked.replace(/^node\//, ''), objects, situation)
  if (!explanation) {
    const hint = situation.pools?.some(({ name }) => name === asked)
      ? `for the pool, write pool/${asked}`
      : 'try its IP address'
    throw new UserError(
      `no Machine, BareMetalHost, Node, request or certificate signing request is known for ${asked}; ${hint}`,
    )
  }
  const { machine, node, steps } = explanation
  if (node === undefined) return { json: explanation, text: joiningText(explanation), isFine: false }
  const progress = await progressOfNode(node, situation, await inquiryOf(objects, flags))
  const failed = steps.filter(({ state }) => state === 'failed')
  const text = [progressText(`${machine} has joined the cluster. `, progress), stepsText(failed)]
    .filter(Boolean)
    .join('\n\n')
  return { json: { ...explanation, ...progress }, text, isFine: isFine(progress) }
}

async function run(asked: string | undefined, given: Flags): Promise<void> {
  const flags = namesOnlyOwnFiles(given) ? { ...given, from: [] } : given
  const { objects, renderer } = await loadInputs(flags, CHECKING)
  const givenPolicy = flags.policy === undefined ? undefined : await readGivenPolicy(flags.policy)
  const { facts, policy } = await gatherFacts(objects, await renderer.prepare(), { ...flags, policy: givenPolicy })
  for (const found of facts.unread) warn(worded(found))
  const answer = await answerFor(asked, situationOf(facts, policy, {}), objects, flags)
  if (flags.json) printJson(answer.json)
  else print(answer.text)
  if (!answer.isFine) process.exitCode = 1
}

export const whyCommand = (): Command =>
  withOptions(withInputOptions(new Command('why')), [...lifecycleOptions(), ...disclosureOptions()])
    .description('tell why a machine has not joined, or why a node or a pool does not update')
    .argument('[what]', 'a Machine, a host, a Node, an IP or MAC address, or pool/NAME (default: all that is stuck)')
    .option('--json', 'print the answer as JSON')
    .action(run)
