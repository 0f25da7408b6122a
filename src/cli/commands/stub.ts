import type { X509Certificate } from 'node:crypto'
import { Command } from 'commander'
import { LABEL_VALUE, OBJECT_NAME, poolName } from '../../../schemas/kubernetes.js'
import type { Spec } from '../../../schemas/spec.js'
import { UserError, valueOrThrow } from '../../core/errors.js'
import { parseMacAddress } from '../../core/mac-address.js'
import { isSpec2 } from '../../core/versions.js'
import { minuteOf } from '../../core/wording.js'
import { toYaml } from '../../documents/yaml-dialect.js'
import { parseCertificates, readLastToken } from '../../files/credentials.js'
import { readContents } from '../../files/read.js'
import { endOf, subjectOf } from '../../pointer/trust.js'
import { canSendHeaders, type CaRotation, pointerConfig, userDataSecret } from '../../pointer/write.js'
import { asHttpUrl, asSpec, invalid } from '../flags.js'
import { printJson, warn } from '../output.js'

interface Flags {
  url: URL
  spec: Spec
  ca?: string
  tokenFile?: string
  host?: string
  secret?: string
  ownCa?: boolean
}

const INSTALLERS_SECRET = /^(worker|master|arbiter)-user-data$/
/** The installer's CA, or one that the operator made when it rotated that. */
const CLUSTER_CA_SUBJECT = /^CN=(root-ca$|openshift-machine-config-operator_)/m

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

function checkFlags({ url, tokenFile, secret, ca, ownCa }: Flags): void {
  if (ownCa && (secret === undefined || ca === undefined)) throw new UserError('--own-ca needs --secret and --ca', 2)
  if (tokenFile !== undefined && (url.username || url.password)) {
    throw new UserError('give either --token-file or credentials in --url', 2)
  }
}

function warningsFor({ url, spec, ca, tokenFile, secret = '' }: Flags): string[] {
  const warnings: string[] = []
  if (url.protocol === 'https:' && ca === undefined) {
    warnings.push("without --ca, the node must already trust the server's certificate")
  }
  if (url.protocol === 'http:' && tokenFile !== undefined) {
    warnings.push('over http the token and the config can be read on the network')
  }
  if (tokenFile !== undefined && !canSendHeaders(spec)) {
    warnings.push(
      `spec ${spec} cannot send a header, so the token is in the URL, ` +
        "which Ignition writes to the node's console and journal",
    )
  }
  if (INSTALLERS_SECRET.test(secret)) {
    warnings.push(`the installer's Secret is named ${secret}; replacing it moves every MachineSet that uses it at once`)
  }
  return warnings
}

function warningsOfAuthorities(certificates: X509Certificate[], { ca, spec, secret, ownCa }: Flags): string[] {
  const expired = certificates.filter((certificate) => endOf(certificate) <= Date.now())
  const warnings = expired.map(
    (certificate) => `the CA ${subjectOf(certificate)} in ${ca} expired on ${minuteOf(endOf(certificate))}`,
  )
  if (isSpec2(spec) && certificates.length > 1 && secret !== undefined && !ownCa) {
    warnings.push(
      'spec 2 needs an entry for each CA, and the operator does not rotate the CAs of a Secret with several',
    )
  }
  return warnings
}

/** The operator replaces the CA of every user-data Secret that is not exempt, whichever CA it holds. */
function rotationFor(certificates: X509Certificate[] | undefined, { ca, ownCa }: Flags): CaRotation {
  if (!certificates || ownCa) return 'never'
  if (!certificates.some(({ subject }) => CLUSTER_CA_SUBJECT.test(subject))) {
    warn(
      `warning: ${ca} does not look like the CA of the stock server, which the operator will put in its place\n` +
        '  Add --own-ca if this server has a certificate of its own.',
    )
  }
  return 'by-operator'
}

const readCertificates = async (file: string): Promise<X509Certificate[]> =>
  valueOrThrow(parseCertificates(await readContents(file), file))

async function stub(pool: string, flags: Flags): Promise<void> {
  checkFlags(flags)
  const { url, spec, host, ca, tokenFile, secret } = flags
  const token = tokenFile === undefined ? undefined : valueOrThrow(await readLastToken(tokenFile))
  const certificates = ca === undefined ? undefined : await readCertificates(ca)
  const config = valueOrThrow(pointerConfig({ server: url, pool, host, token, authorities: certificates ?? [] }, spec))

  for (const warning of [...warningsFor(flags), ...warningsOfAuthorities(certificates ?? [], flags)])
    warn(`warning: ${warning}`)
  if (secret === undefined) printJson(config)
  else process.stdout.write(toYaml(userDataSecret(secret, config, rotationFor(certificates, flags))))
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
