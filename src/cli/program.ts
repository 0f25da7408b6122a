import { Command } from 'commander'
import { VERSION } from '../core/version.js'
import { checkCommand } from './commands/check.js'
import { exportCommand } from './commands/export.js'
import { holdCommand, unholdCommand } from './commands/hold.js'
import { renderCommand } from './commands/render.js'
import { rolloutCommand } from './commands/rollout.js'
import { bootstrapCommand, serveCommand, startCommand } from './commands/serve.js'
import { stubCommand } from './commands/stub.js'
import { translateCommand } from './commands/translate.js'
import { print } from './output.js'

const versionCommand = (): Command =>
  new Command('version')
    .description('print the version')
    .allowUnknownOption()
    .allowExcessArguments()
    .action(() => print(`MachineConfigServer v${VERSION}`))

export function createProgram(): Command {
  const program = new Command('machine-config-server')
    .description('Serves Ignition configs to booting OpenShift nodes, in spec 2 or spec 3.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help for the usage.')
  const commands = [
    serveCommand,
    bootstrapCommand,
    startCommand,
    translateCommand,
    renderCommand,
    checkCommand,
    stubCommand,
    exportCommand,
    holdCommand,
    unholdCommand,
    rolloutCommand,
    versionCommand,
  ]
  for (const create of commands)
    program.addCommand(
      create()
        .copyInheritedSettings(program)
        .allowExcessArguments(create === versionCommand),
    )
  return program
}

/** The Go server takes flags before its command too, and `-v=2`. */
function inCommanderOrder(args: string[], program: Command): string[] {
  const takeValues = new Set(
    program.commands.flatMap(({ options }) =>
      options.filter(({ required }) => required).flatMap(({ long, short }) => [long, short]),
    ),
  )
  const words = args.map((arg) => arg.replace(/^-v=/, '--v='))
  const at = words.findIndex((word, index) => !word.startsWith('-') && !takeValues.has(words[index - 1] ?? ''))
  return at > 0 ? [...words.slice(at, at + 1), ...words.toSpliced(at, 1)] : words
}

export async function run(args: string[]): Promise<void> {
  const program = createProgram()
  await program.parseAsync(inCommanderOrder(args, program), { from: 'user' })
}
