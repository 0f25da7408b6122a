import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { readOrThrow } from '../../files/read.js'
import { probe } from '../../pointer/probe.js'
import { pointerIn } from '../../pointer/user-data.js'
import { asSpec } from '../flags.js'
import { print, printJson, stepsText } from '../output.js'

async function run(path: string, { spec, json }: { spec?: Spec; json?: boolean }): Promise<void> {
  const bytes = path === '-' ? await readOrThrow('standard input', process.stdin) : await readOrThrow(path)
  const steps = await probe(pointerIn(bytes, path), spec)
  const failed = steps.find(({ ok }) => !ok)
  const verdict = failed
    ? `A machine would not get its config. The step that failed is: ${failed.step}`
    : 'A machine would get its config.'
  if (json) printJson({ ok: !failed, failedStep: failed?.step, steps })
  else print(`${stepsText(steps.map((step) => ({ ...step, state: step.ok ? 'ok' : 'failed' })))}\n\n${verdict}`)
  if (failed) process.exitCode = 1
}

export const probeCommand = (): Command =>
  new Command('probe')
    .description('do what Ignition would do with a pointer config: resolve, connect, verify, fetch and validate')
    .argument('<pointer>', 'a pointer config or a user-data Secret, or - for standard input')
    .option('--spec <version>', "the newest spec that the boot image reads (default: the pointer config's)", asSpec)
    .option('--json', 'print the steps as JSON')
    .action(run)
