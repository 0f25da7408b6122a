import { isUtf8 } from 'node:buffer'

// Ignition's decoder is stricter than Node's, and a URL that it rejects ends the boot.
const TOKEN = "[\\w!#$%&'*+.^`{|}~-]"
const MEDIA_TYPE = `(?:text|image|audio|video|application|message|multipart|[xX]-)${TOKEN}*/${TOKEN}*`
const PARAMETER = `;${TOKEN}+=(?:${TOKEN}+|"(?:[ !#-[\\]-~]|\\\\[ -~])*")`
const HEADER = new RegExp(`^data:(?:${MEDIA_TYPE})?(?:${PARAMETER})*(;base64)?,`)
const LONGEST_HEADER = 1024
const NOT_PERCENT_ENCODED = /[^\w!$%&'()*+,./:;=?@~-]|%(?![\dA-Fa-f]{2})/
const NOT_BASE64 = /[^A-Za-z\d+/=]|=[^=]|===/

export const isDataUrl = (source: string | undefined): source is string => source?.slice(0, 5).toLowerCase() === 'data:'

function split(url: string): { payload: string; isBase64: boolean } | undefined {
  const header = HEADER.exec(url.slice(0, LONGEST_HEADER))
  return header ? { payload: url.slice(header[0].length), isBase64: header[1] !== undefined } : undefined
}

/** Why Ignition would reject this data URL, if it would. */
export function dataUrlProblem(url: string): string | undefined {
  const parts = split(url)
  if (!parts) return 'a data URL starts with "data:," or "data:;base64,", or has a media type such as text/plain'
  const { payload, isBase64 } = parts
  if (isBase64 && (payload.length % 4 !== 0 || NOT_BASE64.test(payload))) {
    return 'the data is not padded base64 on one line, without spaces'
  }
  if (!isBase64 && NOT_PERCENT_ENCODED.test(payload)) {
    return 'the data has a character that must be percent-encoded, such as a space, a line break, # or a lone %'
  }
  return undefined
}

function percentDecode(payload: string): Buffer {
  const bytes = Buffer.alloc(payload.length)
  let length = 0
  for (let at = 0; at < payload.length; at++) {
    const escaped = payload[at] === '%'
    bytes[length++] = escaped ? Number.parseInt(payload.slice(at + 1, at + 3), 16) : payload.charCodeAt(at)
    if (escaped) at += 2
  }
  return bytes.subarray(0, length)
}

export function decodeDataUrl(url: string): Buffer | undefined {
  const parts = split(url)
  if (!parts || dataUrlProblem(url)) return undefined
  return parts.isBase64 ? Buffer.from(parts.payload, 'base64') : percentDecode(parts.payload)
}

/** Text stays legible; other bytes become base64. */
export function encodeDataUrl(data: Buffer | string): string {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data
  return isUtf8(bytes) ? `data:,${encodeURIComponent(bytes.toString())}` : `data:;base64,${bytes.toString('base64')}`
}
