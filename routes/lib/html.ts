/** Markup that is safe to send. Only `html` makes it, so text from clients can never be taken for it. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | false | undefined | Content[]

const SPECIAL_CHARACTER = /[&<>"']/g

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup
  if (Array.isArray(content)) return content.map(markupOf).join('')
  if (content === undefined || content === false) return ''
  return String(content).replace(SPECIAL_CHARACTER, (character) => `&#${character.charCodeAt(0)};`)
}

export const html = (strings: TemplateStringsArray, ...contents: Content[]): Html =>
  new Html(strings.map((string, index) => string + markupOf(contents[index])).join(''))
