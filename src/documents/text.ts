type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be'

/** A replacement for a part of the text that `decodeText` gives. */
export interface Splice {
  start: number
  end: number
  text: string
}

export const NOT_TEXT = 'is not UTF-8 text, or UTF-16 with a byte order mark'

const BYTE_ORDER_MARKS = /^\uFEFF+/
/** Two carriage returns come from converting a file twice. */
const FOREIGN_LINE_END = /\r{1,2}\n|\r/g
const ANY_LINE_END = /\r{0,2}\n|\r/

function encodingOf([first, second]: Buffer): Encoding {
  if (first === 0xff && second === 0xfe) return 'utf-16le'
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8'
}

const decodeExactly = (bytes: Buffer): string =>
  new TextDecoder(encodingOf(bytes), { fatal: true, ignoreBOM: true }).decode(bytes)

function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text)
  const littleEndian = Buffer.from(text, 'utf16le')
  return encoding === 'utf-16le' ? littleEndian : littleEndian.swap16()
}

/** Text as editors and shells save it: UTF-8, or what its BOM says, with any line ending. */
export function decodeText(bytes: Buffer): string | undefined {
  try {
    const text = decodeExactly(bytes)
    return text.includes('\0') ? undefined : text.replace(BYTE_ORDER_MARKS, '').replace(FOREIGN_LINE_END, '\n')
  } catch {
    return undefined
  }
}

/** Maps offsets in the decoded text, asked for in rising order, to offsets in the exact one. */
function offsetMapper(exact: string): (offset: number) => number {
  const lineEnds = exact.matchAll(FOREIGN_LINE_END)
  let lineEnd = lineEnds.next().value
  let dropped = BYTE_ORDER_MARKS.exec(exact)?.[0].length ?? 0
  return (offset) => {
    while (lineEnd && lineEnd.index < offset + dropped) {
      dropped += lineEnd[0].length - 1
      lineEnd = lineEnds.next().value
    }
    return offset + dropped
  }
}

/** Replaces parts of a text file that do not overlap. They get its encoding and line ending, and all else stays. */
export function spliceText(original: Buffer, splices: Splice[]): Buffer {
  const exact = decodeExactly(original)
  const lineEnd = ANY_LINE_END.exec(exact)?.[0] ?? '\n'
  const toExact = offsetMapper(exact)
  const parts: string[] = []
  let copiedTo = 0
  for (const { start, end, text } of splices.toSorted((a, b) => a.start - b.start)) {
    parts.push(exact.slice(copiedTo, toExact(start)), text.replaceAll('\n', lineEnd))
    copiedTo = toExact(end)
  }
  parts.push(exact.slice(copiedTo))
  return encode(parts.join(''), encodingOf(original))
}
