function encodingOf(bytes: Buffer): string {
  const [first, second] = bytes
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be'
  return 'utf-8'
}

/** Text as editors and shells save it: UTF-8 or UTF-16, with or without a BOM, and with any line ending. */
export function decodeText(bytes: Buffer): string | undefined {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes)
    return text.includes('\0') ? undefined : text.replace(/^\uFEFF+/, '').replace(/\r{1,2}\n|\r/g, '\n')
  } catch {
    return undefined
  }
}

export const NOT_TEXT = 'is not UTF-8 or UTF-16 text'
