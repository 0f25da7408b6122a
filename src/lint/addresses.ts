// The static addresses in a network config, in each format that RHCOS reads.
import { isIP } from 'node:net'
import { parse as parseIni } from 'ini'
import { readYaml } from '../documents/yaml.js'
import { fieldsOf, itemsOf } from '../kubernetes/objects.js'
import type { NetworkFormat } from './rhcos.js'

export interface Address {
  /** Where it is in the file, such as `ipv4.address1`. */
  key: string
  address: string
  isValid: boolean
  /** It is the machine's own, and not that of a gateway. */
  isOwn: boolean
}

const FAMILIES = [4, 6] as const
const KEYFILE_KEY = /^(address(es)?\d{0,3}|gateway)$/
const IFCFG_KEY = /^(IPADDR\d{0,3}|GATEWAY\d{0,3}|IPV6ADDR)$/
/** The parser keeps them if a comment follows. */
const SHELL_QUOTES = /["']/g

function addressOf(key: string, written: string, family: 4 | 6, isOwn: boolean): Address {
  const [address = '', prefix = '0'] = written.trim().split('/')
  const isValid = isIP(address) === family && /^\d+$/.test(prefix) && Number(prefix) <= (family === 4 ? 32 : 128)
  return { key, address, isValid, isOwn }
}

const settingsIn = (section: unknown, keys: RegExp): [string, string][] =>
  Object.entries(fieldsOf(section)).flatMap(([key, value]) =>
    keys.test(key) && typeof value === 'string' && value ? [[key, value]] : [],
  )

/** A keyfile writes `ADDRESS/PREFIX,GATEWAY`, with any of `/;,` between them. The parser stops at a semicolon. */
function inSetting(key: string, value: string, family: 4 | 6): Address[] {
  const [address, prefix, gateway] = value.split(/[/,]/).map((part) => part.trim())
  const own = addressOf(key, `${address}/${prefix || 0}`, family, !key.endsWith('gateway'))
  return gateway ? [own, addressOf(key, gateway, family, false)] : [own]
}

function inKeyfile(text: string): Address[] {
  const sections = parseIni(text)
  return FAMILIES.flatMap((family) =>
    settingsIn(sections[`ipv${family}`], KEYFILE_KEY).flatMap(([key, value]) =>
      inSetting(`ipv${family}.${key}`, value, family),
    ),
  )
}

const inIfcfg = (text: string): Address[] =>
  settingsIn(parseIni(text), IFCFG_KEY).map(([key, value]) =>
    addressOf(key, value.replace(SHELL_QUOTES, ''), key === 'IPV6ADDR' ? 6 : 4, key.startsWith('IP')),
  )

const inNmstate = (text: string): Address[] =>
  itemsOf(fieldsOf(readYaml(text)[0]?.value).interfaces).flatMap((device, index) =>
    FAMILIES.flatMap((family) =>
      itemsOf(fieldsOf(device[`ipv${family}`]).address).flatMap(({ ip, 'prefix-length': prefix = 0 }) =>
        // nmstate fills in a {{capture}} on the node.
        typeof ip !== 'string' || `${ip}${String(prefix)}`.includes('{{')
          ? []
          : addressOf(`interfaces.${index}.ipv${family}.address`, `${ip}/${String(prefix)}`, family, true),
      ),
    ),
  )

const READERS = { keyfile: inKeyfile, ifcfg: inIfcfg, nmstate: inNmstate }

/** None for a text that cannot be parsed. */
export function addressesIn(text: string, format: NetworkFormat | undefined): Address[] {
  try {
    return format ? READERS[format](text) : []
  } catch {
    return []
  }
}
