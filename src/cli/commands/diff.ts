import { stat } from 'node:fs/promises'
import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { readState } from '../../cluster/state.js'
import { codeOf, UserError, valueOrThrow } from '../../core/errors.js'
import { isObject } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import { nameOf } from '../../core/versions.js'
import { compare } from '../../diff/compare.js'
import type { ServerAccess } from '../../diff/server.js'
import { ignitionFileSide, manifestSide, parseIgnition, serverSide, type Side } from '../../diff/side.js'
import { readDocument } from '../../documents/read.js'
import { decodeText } from '../../documents/text.js'
import { parseTokens } from '../../files/credentials.js'
import { readContents, readOrThrow } from '../../files/read.js'
import type { Objects } from '../../kubernetes/objects.js'
import { withOnlyConfig } from '../../sources/base.js'
import { ARCHIVE_NAME } from '../../sources/file-tree.js'
import { COMPARING } from '../../sources/input-file.js'
import { diffText } from '../diff-text.js'
import {
  asSpec,
  disclosureOf,
  disclosureOptions,
  hostOption,
  repeated,
  translationOptionsOf,
  withOptions,
  type DisclosureFlags,
} from '../flags.js'
import { inputOptions, openObjects, rendererOf, type InputFlags } from '../inputs.js'
import { printJson, showFindingsOrStop, warn, worded } from '../output.js'

interface Flags extends InputFlags, DisclosureFlags {
  pool?: string[]
  spec?: Spec
  host?: string
  ca?: string
  tokenFile?: string

  json?: boolean
}

/** As for `kubectl diff`. */
const EXIT_CODES = { same: 0, different: 1, trouble: 2 }
const SERVER_URL = /^https?:\/\//i

async function serverAccess({ ca, tokenFile }: Flags): Promise<ServerAccess> {
  const tokens = tokenFile === undefined ? [] : valueOrThrow(parseTokens(await readContents(tokenFile), tokenFile))
  return { ca: ca === undefined ? undefined : decodeText(await readOrThrow(ca)), token: tokens.at(-1) }
}

const openManifests = async (from: InputFlags['from'], flags: Flags): Promise<Side> =>
  sideOf(await openObjects({ ...flags, from }, COMPARING), { ...flags, from })

async function openRenderedConfig(name: string, flags: Flags): Promise<Side> {
  const objects = await withOnlyConfig(await openObjects(flags, COMPARING), name)
  if (!objects)
    throw new UserError(`there is no file and no MachineConfig named ${name}; \`history POOL\` lists those of a pool`)
  return sideOf(objects, flags)
}

async function sideOf(objects: Objects, flags: Flags): Promise<Side> {
  const renderer = await rendererOf(objects, { ...flags, keepsMistakes: true }, COMPARING)
  // A file that cannot be read may hold a difference.
  showFindingsOrStop(renderer.snapshot?.findings ?? [])
  return manifestSide(await readState(objects, renderer.current, flags.payloadVersion))
}

async function openFile(path: string, flags: Flags): Promise<Side> {
  const name = path === '-' ? 'stdin' : path
  const bytes = await readOrThrow(name, path === '-' ? process.stdin : undefined, LIMITS.dumpBytes)
  const { value } = (bytes.length <= LIMITS.fileBytes && readDocument(bytes, name).value) || {}
  const isBareConfig = isObject(value) && 'ignition' in value && !('kind' in value)
  return isBareConfig ? ignitionFileSide(parseIgnition(value, name)) : openManifests([{ name, bytes }], flags)
}

async function openSide(argument: string, flags: Flags): Promise<Side> {
  if (argument === 'cluster') return openManifests(undefined, flags)
  if (SERVER_URL.test(argument)) {
    // The URL may hold a token, so the message does not repeat it.
    if (!URL.canParse(argument)) throw new UserError('a URL is not valid; an IPv6 address goes in brackets')
    return serverSide(new URL(argument), await serverAccess(flags))
  }
  const stats = await stat(argument).catch(() => undefined)
  if (!stats && /^rendered-[^/]*(?<!\.ya?ml|\.json)$/.test(argument)) return openRenderedConfig(argument, flags)
  return stats?.isDirectory() || ARCHIVE_NAME.test(argument)
    ? openManifests([argument], flags)
    : openFile(argument, flags)
}

async function diff(oldArgument: string, newArgument: string, flags: Flags): Promise<void> {
  // Whatever ends the command early is trouble.
  process.exitCode = EXIT_CODES.trouble
  if (oldArgument === '-' && newArgument === '-') throw new UserError('only one side can be standard input')
  const old = await openSide(oldArgument, flags)
  // NEW is for the cluster that runs OLD.
  const release = old.state?.release
  const next = await openSide(newArgument, {
    ...flags,
    payloadVersion: release ? nameOf(release) : flags.payloadVersion,
  })
  const { pool: pools, spec, host } = flags
  const comparison = await compare(old, next, {
    pools,
    spec,
    disclosure: disclosureOf(flags),
    host,
    translation: translationOptionsOf(flags),
  })
  // The output may fail only after this function has returned.
  process.stdout.prependOnceListener('error', (error) => {
    if (codeOf(error) !== 'EPIPE') process.exitCode = EXIT_CODES.trouble
  })
  if (flags.json) printJson(comparison)
  else process.stdout.write(diffText(comparison))
  if (!flags.json) for (const found of comparison.findings) warn(worded(found))
  process.exitCode = comparison.different ? EXIT_CODES.different : EXIT_CODES.same
}

export const diffCommand = (): Command =>
  withOptions(new Command('diff'), [...inputOptions(), hostOption(), ...disclosureOptions()])
    .description('show what changes on a node between two sets of inputs or two servers')
    .argument(
      '<old>',
      "a directory, a file, - for standard input, cluster, a server's URL, or a rendered config's name",
    )
    .argument('<new>', 'the same')
    .option(
      '--from <path>',
      'a dump or a must-gather in which to find rendered configs, in place of the cluster',
      repeated,
    )
    .option('--pool <name>', 'compare only this pool (repeatable)', repeated)
    .option('--spec <version>', 'compare what a client of this spec gets (default: 3.5)', asSpec)
    .option('--ca <file>', "the CA of a server's certificate, in PEM")
    .option('--token-file <file>', 'send the last token of this file to a server that asks for one')
    .option('--json', 'print the differences as JSON')
    .action(diff)
