import { Command } from 'commander'
import { VERSION } from '../core/user-agent.js'

function versionCommand(): Command {
  return new Command('version')
    .description('print the version')
    .allowUnknownOption()
    .action(() => void process.stdout.write(`MachineConfigServer v${VERSION}\n`))
}

/** Loading a module costs time at every start, so a command's code is loaded only when it is needed. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  serve: async () => (await import('./commands/serve.js')).serveCommand(),
  bootstrap: async () => (await import('./commands/serve.js')).bootstrapCommand(),
  start: async () => (await import('./commands/serve.js')).startCommand(),
  observe: async () => (await import('./commands/serve.js')).observeCommand(),
  translate: async () => (await import('./commands/translate.js')).translateCommand(),
  render: async () => (await import('./commands/render.js')).renderCommand(),
  check: async () => (await import('./commands/check.js')).checkCommand(),
  diff: async () => (await import('./commands/diff.js')).diffCommand(),
  stub: async () => (await import('./commands/stub.js')).stubCommand(),
  probe: async () => (await import('./commands/probe.js')).probeCommand(),
  why: async () => (await import('./commands/why.js')).whyCommand(),
  history: async () => (await import('./commands/history.js')).historyCommand(),
  export: async () => (await import('./commands/export.js')).exportCommand(),
  hold: async () => (await import('./commands/hold.js')).holdCommand(),
  unhold: async () => (await import('./commands/hold.js')).unholdCommand(),
  rollout: async () => (await import('./commands/rollout.js')).rolloutCommand(),
  version: async () => versionCommand(),
}

/** Commander would keep only the last value. A flag that keeps them all says "(repeatable)" in its help. */
function refuseRepeatedFlags(command: Command): void {
  for (const option of command.options.filter(({ description }) => !description.includes('(repeatable)'))) {
    const values = new Set<unknown>()
    command.on(`option:${option.name()}`, (value: unknown) => {
      if (values.add(value).size > 1) command.error(`error: ${option.long} takes one value, but was given several`)
    })
  }
}

/** The program with one command if `only` names one, and with all of them otherwise. */
export async function createProgram(only = ''): Promise<Command> {
  const program = new Command('machine-config-server')
    .description('Serves Ignition configs to booting OpenShift nodes, in spec 2 or spec 3.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help for the usage.')
  const needed = Object.entries(COMMANDS).filter(([name]) => name === only || !Object.hasOwn(COMMANDS, only))
  for (const [name, load] of needed) {
    const command = (await load()).copyInheritedSettings(program)
    refuseRepeatedFlags(command)
    // The Go server's `version` takes any flags, and so any values after them.
    program.addCommand(command.allowExcessArguments(name === 'version'))
  }
  return program
}

/** The Go server takes flags before its command too. */
function withCommandFirst(words: string[], program: Command): string[] {
  const options = program.commands.flatMap((command) => command.options)
  const flagsWithValue = new Set(options.filter(({ required }) => required).flatMap(({ long, short }) => [long, short]))
  const at = words.findIndex((word, index) => !word.startsWith('-') && !flagsWithValue.has(words[index - 1] ?? ''))
  return at > 0 ? [...words.slice(at, at + 1), ...words.toSpliced(at, 1)] : words
}

/** Go's logger takes `-v=2`, which Commander would read as the value `=2`. */
const withLongVerbosity = (word: string): string => (word.startsWith('-v=') ? `-${word}` : word)

export async function run(args: string[]): Promise<void> {
  const program = await createProgram(args[0])
  await program.parseAsync(withCommandFirst(args.map(withLongVerbosity), program), { from: 'user' })
}
