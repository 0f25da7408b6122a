// Rules about what a file holds. No message quotes it.
import { X509Certificate } from 'node:crypto'
import { minuteOf } from '../../core/wording.js'
import { isDataUrl } from '../../ignition/inline.js'
import { originOf } from '../../ignition/origin.js'
import { pathOnRhcos } from '../../ignition/paths.js'
import { DAEMON_SPEC } from '../../machineconfig/operator.js'
import { decodedBytes } from '../../machineconfig/translate.js'
import { certificatesIn, isUsableAuthority, NOT_PEM } from '../../pointer/read.js'
import { endOf, subjectOf } from '../../pointer/trust.js'
import { contentsIn, imageDirectoryAt, type FileContents } from '../parts.js'
import { BREAKS_NODE, hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'
import { isParsed, syntaxFault } from '../syntax.js'

const BASE64 = /^(?:[A-Za-z\d+/]{4}){4,}(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/
/** A token that is meant to stay in base64 has neither a space nor a setting. */
const READABLE = /^(?=.*[\s=])[\s\p{L}\p{P} -~]+$/su
const GZIP_IN_BASE64 = 'H4sI'
const MEANT_AS_BASE64 = /\.(b64|base64)$/
const MEANT_AS_GZIP = /\.(gz|gzip|tgz|tar|img|svgz)$/
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b, 0x08])
const SHEBANG_FROM_WINDOWS = /^(#![^\n]*\r\n|\xef\xbb\xbf#!)/

const startOf = ({ bytes }: FileContents): string => bytes.toString('latin1', 0, 4096)

const isStillGzip = ({ path, bytes }: FileContents): boolean =>
  bytes.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC) && !MEANT_AS_GZIP.test(path)

function isStillBase64(file: FileContents): boolean {
  const compact = startOf(file).replace(/\r?\n/g, '')
  const isCut = file.bytes.length > startOf(file).length
  const encoded = isCut ? compact.slice(0, compact.length - (compact.length % 4)) : compact
  if (MEANT_AS_BASE64.test(file.path) || !BASE64.test(encoded)) return false
  return encoded.startsWith(GZIP_IN_BASE64) || READABLE.test(Buffer.from(encoded, 'base64').toString())
}

/** An empty file is the usual way to turn a packaged one off. */
const parsedFilesIn = (subject: Subject): Required<FileContents>[] =>
  contentsIn(subject).flatMap(({ known, ...file }) =>
    known &&
    isParsed(file.bytes, known) &&
    file.bytes.toString().trim() !== '' &&
    !imageDirectoryAt(pathOnRhcos(file.path))
      ? [{ ...file, known }]
      : [],
  )

function certificatesOf(bytes: Buffer): X509Certificate[] {
  try {
    const inPem = certificatesIn(bytes)
    return inPem.length > 0 ? inPem : [new X509Certificate(bytes)]
  } catch {
    return []
  }
}

const certificateFilesIn = (subject: Subject): Required<FileContents>[] =>
  parsedFilesIn(subject).filter(
    (file) => file.known.syntax === 'a certificate' && !isStillBase64(file) && !isStillGzip(file),
  )

function authoritiesOf({ model, spec = DAEMON_SPEC }: Subject): (FileContents & { isUsable: boolean })[] {
  return (model.ignition.security?.tls?.certificateAuthorities ?? []).flatMap((entry) => {
    const bytes = isDataUrl(entry.source) ? decodedBytes([entry]).value : undefined
    const place = originOf(entry, 'source')
    return bytes ? [{ path: 'this entry', bytes, place, isUsable: isUsableAuthority(bytes, spec) }] : []
  })
}

export const CONTENT_RULES: Rule[] = [
  {
    name: 'file-syntax',
    code: 'bad-syntax',
    severity: 'error',
    scope: ['MachineConfig'],
    reason: 'The program that reads a well-known file, such as CRI-O, the kubelet or NetworkManager, cannot parse it',
    remedy: 'Correct the contents of the file.',
    *find(subject) {
      for (const { path, bytes, known, place } of parsedFilesIn(subject)) {
        const { syntax, reader, refuses } = known
        const text = bytes.toString()
        const fault = syntaxFault(text, known)
        const refusal = refuses?.find(({ patterns }) => patterns.every((pattern) => pattern.test(text)))
        if (fault) {
          const where = fault.line === undefined ? '' : ` on line ${fault.line} of its contents,`
          const message = `${path} is not valid for ${reader}, which reads it as ${syntax}:${where} ${fault.what}`
          yield hit(place, message, known.remedy ?? fault.remedy)
        } else if (refusal) yield hit(place, `${path} ${refusal.what}, so ${reader} does not start`, refusal.remedy)
      }
    },
  },
  {
    name: 'still-gzip',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A file would hold gzip bytes',
    remedy: 'Add compression: gzip to its contents.',
    find: (subject) =>
      contentsIn(subject)
        .filter(isStillGzip)
        .map(({ path, place }) => hit(place, `${path} would hold gzip bytes on the node`)),
  },
  {
    name: 'still-base64',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A file would hold base64 text',
    remedy: 'Add ;base64 before the comma of its source, or encode the text only once.',
    find: (subject) =>
      contentsIn(subject)
        .filter(isStillBase64)
        .map(({ path, place }) => hit(place, `${path} would hold base64 text on the node`)),
  },
  {
    name: 'windows-script',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A script starts with a BOM or has CRLF line ends, so it cannot be run',
    remedy: 'Save the script with LF line ends and no BOM.',
    *find(subject) {
      for (const file of contentsIn(subject).filter((script) => SHEBANG_FROM_WINDOWS.test(startOf(script)))) {
        const what = startOf(file).startsWith('#') ? 'CRLF line ends' : 'a BOM'
        yield hit(file.place, `${file.path} has ${what}, so its interpreter is not found`)
      }
    },
  },
  {
    name: 'no-certificate',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A file among the trusted certificates holds none',
    remedy: 'Give it a certificate in PEM.',
    find: (subject) =>
      certificateFilesIn(subject)
        .filter(({ bytes }) => certificatesOf(bytes).length === 0)
        .map(({ path, place, known }) => hit(place, `${path} holds no certificate that ${known.reader} can read`)),
  },
  {
    name: 'ca-not-pem',
    ...BREAKS_NODE,
    scope: ['MachineConfig', 'Ignition'],
    reason: 'A CA for Ignition is not a whole PEM file',
    remedy: 'Give the base64 of a whole PEM file, with no empty line at its end.',
    find: (subject) =>
      authoritiesOf(subject)
        .filter(({ isUsable }) => !isUsable)
        .map(({ place }) => hit(place, `${NOT_PEM}, so the boot ends`)),
  },
  {
    name: 'expired-certificate',
    code: 'expired-certificate',
    severity: 'warning',
    scope: ['MachineConfig', 'Ignition'],
    reason: 'A trusted certificate has expired. Beside a valid one, that is only a note',
    remedy: 'Replace the certificate, or remove it.',
    *find(subject) {
      const authorities = authoritiesOf(subject).filter(({ isUsable }) => isUsable)
      for (const { path, bytes, place } of [...certificateFilesIn(subject), ...authorities]) {
        const certificates = certificatesOf(bytes)
        const [first, ...others] = certificates.filter((certificate) => endOf(certificate) <= Date.now())
        if (!first) continue
        const more = others.length > 0 ? `, and ${others.length} more that have expired` : ''
        const message = `${path} has the certificate ${subjectOf(first)}, which expired on ${minuteOf(endOf(first))}${more}`
        yield { ...hit(place, message), severity: others.length + 1 === certificates.length ? 'warning' : 'note' }
      }
    },
  },
]
