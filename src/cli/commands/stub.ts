import { X509Certificate } from 'node:crypto'
import { Command } from 'commander'
import { poolName } from '../../../schemas/kubernetes.js'
import { SPECS, type Spec } from '../../../schemas/spec.js'
import { FindingsError, UserError, valueOrThrow } from '../../core/errors.js'
import { isSpec2 } from '../../core/specs.js'
import { readContents, readOrThrow } from '../../files/read-file.js'
import { decodeText } from '../../files/text.js'
import { parseTokens } from '../../files/tokens.js'
import { lackedBy } from '../../ignition/features.js'
import { translate } from '../../ignition/index.js'
import { asHttpUrl, asSpec, invalid } from '../flags.js'
import { printJson, warn } from '../output.js'

interface Flags {
  url: URL
  spec: Spec
  ca?: string
  tokenFile?: string
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g

const canSendHeaders = (spec: Spec): boolean => !lackedBy(spec, 'ignition.config.merge.httpHeaders', [])

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem))
  } catch {
    return false
  }
}

/** Only the certificates are taken: user data is widely readable, and the file may hold a key too. */
async function readAuthority(file: string): Promise<string> {
  const certificates =
    decodeText(await readOrThrow(file))
      ?.match(PEM_CERTIFICATE)
      ?.map((pem) => `${pem.replace(/[^\S\n]*\n\s*/g, '\n')}\n`) ?? []
  if (certificates.length === 0 || !certificates.every(isCertificate))
    throw new UserError(`${file} is not a PEM certificate`)
  return `data:text/plain;charset=utf-8;base64,${Buffer.from(certificates.join('')).toString('base64')}`
}

/** The last token is the newest, when tokens are rotated by adding a line. */
async function readToken(file: string, spec: Spec): Promise<string | undefined> {
  if (!canSendHeaders(spec)) {
    throw new UserError(
      `specs ${SPECS.filter((other) => !canSendHeaders(other)).join(', ')} have no httpHeaders, so they cannot send a token\n` +
        `  Use spec ${isSpec2(spec) ? '2.4.0' : '3.1.0'} or later, or guard the server with --allow-cidr in place of --token-file.`,
    )
  }
  return valueOrThrow(parseTokens(await readContents(file), file)).at(-1)
}

async function stub(pool: string, { url, spec, ca, tokenFile }: Flags): Promise<void> {
  const source = new URL(url)
  source.pathname = `${url.pathname.replace(/(\/config(\/[^/]*)?)?\/*$/, '')}/config/${pool}`
  const token = tokenFile === undefined ? undefined : await readToken(tokenFile, spec)
  if (url.protocol === 'https:' && ca === undefined)
    warn("warning: without --ca, the node must already trust the server's certificate")
  if (url.protocol === 'http:' && token) warn('warning: over http the token and the config can be read on the network')
  const { config, findings } = translate(
    {
      ignition: {
        version: '3.1.0',
        config: {
          merge: [
            { source: source.href, httpHeaders: token ? [{ name: 'Authorization', value: `Bearer ${token}` }] : [] },
          ],
        },
        security: { tls: { certificateAuthorities: ca === undefined ? [] : [{ source: await readAuthority(ca) }] } },
      },
    },
    spec,
  )
  if (!config) throw new FindingsError(findings)
  printJson(config)
}

export const stubCommand = (): Command =>
  new Command('stub')
    .description("print the pointer config for a node's user data")
    .argument(
      '<pool>',
      'the pool',
      (text) => poolName.safeParse(text).data ?? invalid("A pool's name has letters, digits, dashes and dots."),
    )
    .requiredOption('--url <url>', 'the server, such as https://api-int.example.com:22623', asHttpUrl)
    .requiredOption('--spec <version>', 'the spec that the boot image reads', asSpec)
    .option('--ca <file>', "the CA of the server's certificate, in PEM")
    .option('--token-file <file>', 'send the last token of this file')
    .action(stub)
