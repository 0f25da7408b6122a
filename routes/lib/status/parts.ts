// What the sections of the status page are built from. All text is escaped.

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

export interface Section {
  id: string
  title: string
  /** How many things it lists. */
  count?: number
  body: Content
}

export type Tone = 'good' | 'bad' | 'caution' | 'muted'

const MOST_ROWS = 200

export const word = (text: string, tone?: Tone): Html => html`<span class="word ${tone}">${text}</span>`

export const remark = (content: Content): Html => html`<p><small>${content}</small></p>`

export function time(iso: string | undefined): Content {
  if (iso === undefined) return 'unknown'
  const utc = new Date(iso).toISOString()
  return html`<time datetime="${utc}">${utc.slice(0, 19).replace('T', ' ')}</time>`
}

/** Advice writes commands between backquotes. */
export const advice = (text: string): Content =>
  text.split('`').map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : part))

export const cell = (head: string | undefined, content: Content): Html => html`<td data-head="${head}">${content}</td>`

export function tableOfCells(heads: string[], rows: Html[][], mostRows = MOST_ROWS): Html {
  const headRow = html`<tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr>`
  const bodyRows = rows.slice(0, mostRows).map((cells) => html`<tr>${cells}</tr>\n`)
  const more = rows.length - mostRows
  return html`<table><thead>${headRow}</thead><tbody>${bodyRows}</tbody></table>
${more > 0 && html`<p>And ${more} more, which the JSON form of this page lists.</p>`}`
}

export function table(heads: string[], rows: Content[][], mostRows?: number): Html {
  const cells = rows.map((row) => row.map((content, column) => cell(heads[column], content)))
  return tableOfCells(heads, cells, mostRows)
}

/** A section that is left out when it has no rows. */
export function tableSection(id: string, title: string, heads: string[], rows: Content[][]): Section[] {
  return rows.length === 0 ? [] : [{ id, title, count: rows.length, body: table(heads, rows) }]
}
