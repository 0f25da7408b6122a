// What a difference may show. It often ends up in a pull request or a CI log.
import { createHash } from 'node:crypto'
import type { FieldValue } from './fields.js'
import type { Item } from './items.js'

/** `harmless` shows only what is known to hold no secret, and `text` all but what is known to be one. */
export type Disclosure = 'harmless' | 'text' | 'secrets'

export const HIDDEN = '(hidden)'

const HARMLESS_PATHS = [
  /^\/etc\/(motd|issue|hostname|hosts|timezone)$/,
  /^\/etc\/(motd|issue)\.d\/[^/]+$/,
  /^\/etc\/(chrony|sysctl|resolv|locale|vconsole|multipath)\.conf$/,
  /^\/etc\/(chrony|sysctl|modules-load|modprobe|security\/limits)\.d\/[^/]+\.(conf|sources)$/,
  /^\/etc\/containers\/(registries\.conf|storage\.conf|policy\.json)$/,
  /^\/etc\/containers\/registries(\.conf)?\.d\/[^/]+\.(conf|yaml)$/,
  /^\/etc\/systemd\/journald\.conf(\.d\/[^/]+\.conf)?$/,
  /^\/etc\/audit\/rules\.d\/[^/]+\.rules$/,
]

const MODPROBE_PATH = /^\/etc\/modprobe\.d\//
const MODULE_OPTION = String.raw`[\w.-]+(=([\d,:-]+|0x[\da-f]+|([\da-f]{4}:[\da-f]{4},?)+|[yn]|on|off))?`
/** An option of a module can be a password, and `install` can run any command. */
const HARMLESS_MODPROBE_LINE = new RegExp(
  String.raw`^\s*(#.*|(blacklist|alias|softdep) [^=]*|(install|remove) \S+ (/usr)?/bin/(true|false)|options( +${MODULE_OPTION})+)?\s*$`,
  'i',
)

/** By the last part of a field's name. Numbers and flags are always shown. */
const HARMLESS_FIELDS = new Set(
  [
    ['mode', 'user', 'group', 'path', 'target', 'compression'],
    ['device', 'devices', 'format', 'label', 'level', 'uuid', 'guid', 'typeGuid', 'pin', 'thumbprint'],
    ['homeDir', 'shell', 'groups', 'primaryGroup', 'createdAfter'],
    ['extensions', 'kernelType', 'osImageURL', 'baseOSExtensionsContainerImage', 'configDigest'],
  ].flat(),
)
const OPERATOR_ANNOTATION = /^machineconfiguration\.openshift\.io\//

const KERNEL_ARGUMENT_FIELD = /^kernelArguments(\.|$)/
const HARMLESS_KERNEL_ARGUMENTS = new Set(
  [
    ['console', 'crashkernel', 'loglevel', 'mitigations', 'nosmt', 'vsyscall', 'slub_debug', 'audit_backlog_limit'],
    ['default_hugepagesz', 'hugepagesz', 'hugepages', 'transparent_hugepage', 'cgroup_no_v1'],
    ['isolcpus', 'nohz_full', 'rcu_nocbs', 'irqaffinity', 'systemd.cpu_affinity', 'intel_pstate', 'idle', 'tsc'],
    ['iommu', 'intel_iommu', 'amd_iommu', 'pci', 'modprobe.blacklist', 'rd.driver.blacklist', 'rd.multipath', 'root'],
  ].flat(),
)
const SWITCH = /^(0|1|on|off)$/
/** As in `root=live:URL`. */
const URL_PATH = /(:\/\/[^/\s]{0,2048}\/)[^\s"']+/g

const SECRET_FIELD = /(^|\.)(passwordHash|httpHeaders|keyFile|verification|custom\.config)(\.|$)/

const SECRET_PATHS = [
  /^\/var\/lib\/kubelet\/config\.json$/,
  /^\/(var\/roothome|root|(var\/)?home)\//,
  /(netrc|\.secrets|snmpd\.conf)$/,
  /kubeconfig|pull-?secret|authorized_keys/i,
  /(auth\.json|\.docker\/config\.json|\.dockercfg|shadow-?|htpasswd)$/,
  /[._-](key|keys|keytab|p12|pfx|psk|token)$/,
]

const SECRET_CONTENTS = {
  privateKey: /-----BEGIN [A-Z\d ]*PRIVATE KEY/,
  pullSecret: /"auths"\s*:|"auth"\s*:\s*"/,
  kubeconfig: /client-key-data|current-context/,
  passwordHash: /\$(1|2[abxy]|5|6|7|g?y|apr1|argon2\w+)\$[\w./$=,+]{8}|grub\.pbkdf2/,
  ignitionConfig: /["']?ignition["']?\s*:\s*(\{|\n)/,
}

/** People leave @ and / in a password unescaped, so this goes up to the last @ that is not an image's digest. */
const URL_USER = /(:\/\/|iscsi:)(?:[^\s/:]{1,4096}|[^\s/:]{0,256}:\S{0,4096})@(?!sha256:)/g

/** The same without a scheme, as in the location of a registry or a proxy. */
const BARE_USER = /(^[+-]?|[\s"'=,[])[^\s/:"'=,[]{1,256}:(?!\/\/)[^\s"']{1,4096}@(?!sha256:)/g
const LOGIN_PASSWORD = /(\blogin\b.{0,256}?\s-p\s*).+/g
/** Signed URLs carry their credentials in the query. */
const URL_QUERY = /(:\/\/[^\s?"']{1,2048}\?)[^\s"']+/g
const CREDENTIAL_HEADER = /((?:authorization|cookie|x-[\w-]{0,32}(?:key|token))["']?\s*[:=]\s*).+/gi
const CREDENTIAL_NAME =
  'password|passwd|passphrase|(?:\\b|_)(?:pass|pwd)\\b|secret|token|psk|credential|(?:private|api|access|activation)[_-]?key'
const CREDENTIAL_SETTING = new RegExp(`((?:${CREDENTIAL_NAME})[\\w-]{0,32}["']?\\s*[:=]\\s*).+`, 'gi')
const CREDENTIAL_FLAG = new RegExp(`(\\s--?(?:${CREDENTIAL_NAME})\\s+|\\s(?:-u|--user)\\s+(?=\\S{1,256}:)).+`, 'gi')

/** Text without the credentials in its URLs, headers, settings and flags. */
export function withoutCredentials(text: string): string {
  const patterns = [URL_QUERY, CREDENTIAL_HEADER, CREDENTIAL_SETTING, CREDENTIAL_FLAG, LOGIN_PASSWORD]
  const withoutUsers = text.replace(URL_USER, `$1${HIDDEN}@`).replace(BARE_USER, `$1${HIDDEN}@`)
  return patterns.reduce((shown, pattern) => shown.replace(pattern, `$1${HIDDEN}`), withoutUsers)
}

/** A line of contents that may be shown. The path of a URL may be a token. */
export function shownLine(line: string, disclosure: Disclosure): string {
  if (disclosure === 'secrets') return line
  return disclosure === 'text' ? withoutCredentials(line) : withoutCredentials(line).replace(URL_PATH, `$1${HIDDEN}`)
}

type Holder = Pick<Item, 'kind' | 'name' | 'isPrivate'>

function isKnownSecret({ kind, name, isPrivate }: Holder, text: string): boolean {
  if (isPrivate || (kind === 'file' && SECRET_PATHS.some((pattern) => pattern.test(name)))) return true
  return Object.values(SECRET_CONTENTS).some((pattern) => pattern.test(text))
}

function isKnownHarmless({ kind, name }: Holder, text: string): boolean {
  if (kind !== 'file' || !HARMLESS_PATHS.some((pattern) => pattern.test(name))) return false
  return !MODPROBE_PATH.test(name) || text.split('\n').every((line) => HARMLESS_MODPROBE_LINE.test(line))
}

/** The least disclosure that shows these contents of an item. */
export function disclosureFor(item: Holder, contents: Buffer): Disclosure {
  const text = contents.toString('latin1')
  if (isKnownSecret(item, text)) return 'secrets'
  return isKnownHarmless(item, text) ? 'harmless' : 'text'
}

/** The data of every key begins with the length of its type's name, which is AAAA in base64. */
const SSH_TYPE_DATA_AND_COMMENT = /(?<=^|\s)([\w@.-]{1,64})[ \t]+(AAAA[A-Za-z\d+/]+=*)(?:[ \t]+(.*))?$/
const LENGTH_BYTES = 4

/** A line of authorized_keys, with the fingerprint that `ssh-keygen -l` prints. */
function sshKeyText(line: string): string {
  const match = SSH_TYPE_DATA_AND_COMMENT.exec(line.trim())
  const [, type = '', data = '', comment = ''] = match ?? []
  const bytes = Buffer.from(data, 'base64')
  if (!match || bytes.toString('latin1', LENGTH_BYTES, LENGTH_BYTES + type.length) !== type) return HIDDEN
  const digest = createHash('sha256').update(bytes).digest('base64').replaceAll('=', '')
  return [match.index > 0 && '(options hidden)', type, `SHA256:${digest}`, comment].filter(Boolean).join(' ')
}

function harmlessKernelArgument(argument: string): string {
  const [name = '', ...value] = argument.split('=')
  const isHarmless = value.length === 0 || HARMLESS_KERNEL_ARGUMENTS.has(name) || SWITCH.test(value.join('='))
  return isHarmless ? shownLine(argument, 'harmless') : `${name}=${HIDDEN}`
}

function harmlessPartOf(field: string, text: string): string {
  if (KERNEL_ARGUMENT_FIELD.test(field)) return harmlessKernelArgument(text)
  if (HARMLESS_FIELDS.has(field.split('.').at(-1) ?? '') || OPERATOR_ANNOTATION.test(field)) return text
  // The path of a URL may be a token.
  const url = URL.parse(text)
  return url?.host ? `${url.protocol}//${url.host}/${HIDDEN}` : HIDDEN
}

export function shownValue(field: string, value: FieldValue, disclosure: Disclosure): FieldValue {
  function shown(text: string): string {
    if (disclosure === 'secrets') return text
    if (field === 'sshAuthorizedKeys') return sshKeyText(text)
    if (SECRET_FIELD.test(field) || text.toLowerCase().startsWith('data:')) return HIDDEN
    return withoutCredentials(disclosure === 'text' ? text : harmlessPartOf(field, text))
  }
  if (Array.isArray(value)) return value.map(shown)
  return typeof value === 'string' ? shown(value) : value
}
