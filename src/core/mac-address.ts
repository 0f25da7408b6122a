const SEPARATOR = /[:.-]/
const HEX_DIGITS = /^[\da-f]+$/
const BYTE = /../g

/** Ethernet, EUI-64 and InfiniBand. */
const BYTES_IN_AN_ADDRESS = [6, 8, 20]
/** PXELINUX writes the hardware type before the address, as in 01-52-54-00-ab-cd-ef. */
const PXELINUX_ETHERNET = { type: '01', bytes: 7 }
/** Groups of one byte may lack their leading zero, as in 0:1b:44:11:3a:b7. */
const FEWEST_GROUPS_OF_ONE_BYTE = 6

function bytesOf(groups: string[]): string[] | undefined {
  if (groups.length >= FEWEST_GROUPS_OF_ONE_BYTE) {
    return groups.every(({ length }) => length <= 2) ? groups.map((group) => group.padStart(2, '0')) : undefined
  }
  const digits = groups.join('')
  const areEven = groups.every(({ length }) => length % 2 === 0 && length * groups.length === digits.length)
  return areEven ? (digits.match(BYTE) ?? undefined) : undefined
}

/** A MAC address in any usual spelling, as lower-case bytes with colons. Undefined if the text is not one. */
export function parseMacAddress(text: string): string | undefined {
  const groups = text.trim().toLowerCase().split(SEPARATOR)
  const bytes = groups.every((group) => HEX_DIGITS.test(group)) ? bytesOf(groups) : undefined
  if (!bytes) return undefined
  if (bytes.length === PXELINUX_ETHERNET.bytes && bytes[0] === PXELINUX_ETHERNET.type) return bytes.slice(1).join(':')
  return BYTES_IN_AN_ADDRESS.includes(bytes.length) ? bytes.join(':') : undefined
}

/** The entries of a list with commas. A comma at its end adds none. */
export const splitMacList = (list: string): string[] => list.split(',').filter((entry) => entry.trim() !== '')
