import type { X509Certificate } from 'node:crypto'
import { Command } from 'commander'
import { LABEL_VALUE, OBJECT_NAME, poolName } from '../../../schemas/kubernetes.js'
import { UserError, valueOrThrow } from '../../core/errors.js'
import { parseMacAddress } from '../../core/mac-address.js'
import { toYaml } from '../../documents/yaml-dialect.js'
import { parseCertificates, readLastToken } from '../../files/credentials.js'
import { readContents } from '../../files/read.js'
import { warningsOfStub, type StubRequest } from '../../pointer/advice.js'
import { pointerConfig, userDataSecret } from '../../pointer/write.js'
import { asHttpUrl, asSpec, invalid } from '../flags.js'
import { printJson, warn } from '../output.js'

const asPoolName = (text: string): string =>
  poolName.safeParse(text).data ?? invalid("A pool's name has letters, digits, dashes and dots.")

function asHost(text: string): string {
  if (LABEL_VALUE.test(text) || parseMacAddress(text)) return text
  return invalid('Give a MAC address, or a name of up to 63 letters, digits, dashes, dots and underscores.')
}

function asSecretName(text: string): string {
  if (!OBJECT_NAME.test(text)) return invalid("A Secret's name has lower-case letters, digits, dashes and dots.")
  if (text.endsWith('-user-data-managed')) return invalid('The operator rewrites Secrets of that name. Choose another.')
  return text
}

function checkFlags({ url, tokenFile, secret, ca, ownCa }: StubRequest): void {
  if (ownCa && (secret === undefined || ca === undefined)) throw new UserError('--own-ca needs --secret and --ca', 2)
  if (tokenFile !== undefined && (url.username || url.password)) {
    throw new UserError('give either --token-file or credentials in --url', 2)
  }
}

const readCertificates = async (file: string): Promise<X509Certificate[]> =>
  valueOrThrow(parseCertificates(await readContents(file), file))

async function stub(pool: string, flags: StubRequest): Promise<void> {
  checkFlags(flags)
  const { url, spec, host, ca, tokenFile, secret } = flags
  const token = tokenFile === undefined ? undefined : valueOrThrow(await readLastToken(tokenFile))
  const certificates = ca === undefined ? undefined : await readCertificates(ca)
  const config = valueOrThrow(pointerConfig({ server: url, pool, host, token, authorities: certificates ?? [] }, spec))

  for (const warning of warningsOfStub(flags, certificates ?? [])) warn(`warning: ${warning}`)
  if (secret === undefined) printJson(config)
  else
    process.stdout.write(toYaml(userDataSecret(secret, config, certificates && !flags.ownCa ? 'by-operator' : 'never')))
}

export const stubCommand = (): Command =>
  new Command('stub')
    .description("print the pointer config for a node's user data")
    .argument('<pool>', 'the pool', asPoolName)
    .requiredOption('--url <url>', 'the server, such as https://api-int.example.com:22623', asHttpUrl)
    .requiredOption('--spec <version>', 'the spec that the boot image reads', asSpec)
    .option('--ca <file>', "the CA of the server's certificate, in PEM")
    .option('--token-file <file>', 'send the last token of this file')
    .option('--host <name>', "ask for this host's config, named by its label or by one of its MAC addresses", asHost)
    .option('--secret <name>', 'print it as a user-data Secret of this name, for a MachineSet', asSecretName)
    .option('--own-ca', "with --secret: keep the operator from replacing the CA with the stock server's")
    .action(stub)
