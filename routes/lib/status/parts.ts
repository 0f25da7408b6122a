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

/** A cell that spans several columns. */
export class Wide {
  constructor(readonly cell: Html) {}
}

export interface Table {
  heads: string[]
  length: number
  /** Only the rows of one page are made. */
  rowsIn: (start: number, end: number) => (Content | Wide)[][]
}

export interface Section {
  id: string
  title: string
  /** How many things it lists. */
  count?: number
  above?: Content
  table: Table
  below?: Content
}

/** What the admin has asked to see. */
export interface View {
  /** The text of the search box. */
  text: string
  pageOf: (section: string) => number
}

export type Tone = 'good' | 'bad' | 'caution' | 'muted'

const ROWS_ON_A_PAGE = 50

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

export function tableOf<Item>(heads: string[], items: Item[], rowOf: (item: Item) => (Content | Wide)[]): Table {
  return { heads, length: items.length, rowsIn: (start, end) => items.slice(start, end).map(rowOf) }
}

/** A section that is left out when it has no rows. */
export function tableSection(id: string, title: string, heads: string[], rows: Content[][]): Section[] {
  return rows.length === 0 ? [] : [{ id, title, count: rows.length, table: tableOf(heads, rows, (row) => row) }]
}

/** A relative link to this page, which keeps the search. */
export function linkTo({ text }: View, parameters: Record<string, string>): string {
  return `?${new URLSearchParams({ ...(text && { q: text }), ...parameters }).toString()}`
}

/** A column with nothing in it is left out. */
function tableMarkup(heads: string[], rows: (Content | Wide)[][]): Html {
  const hasWideCells = rows.flat().some((content) => content instanceof Wide)
  const isShown = heads.map((_, column) => hasWideCells || rows.some((row) => markupOf(row[column] as Content) !== ''))
  const shown = <Item>(row: Item[]): Item[] => row.filter((_, column) => isShown[column])
  const cell = (content: Content | Wide, column: number): Html =>
    content instanceof Wide ? content.cell : html`<td data-head="${heads[column]}">${content}</td>`
  const headRow = html`<tr>${shown(heads).map((head) => html`<th scope="col">${head}</th>`)}</tr>`
  const bodyRows = rows.map((row) => html`<tr>${shown(row.map(cell))}</tr>\n`)
  return html`<table><thead>${headRow}</thead><tbody>${bodyRows}</tbody></table>`
}

/** The page of a section's table that the admin has asked for, with links to the others. */
export function pagedTable({ id, table }: Section, view: View): Content {
  const pages = Math.ceil(table.length / ROWS_ON_A_PAGE)
  if (pages === 0) return undefined
  const page = Math.min(Math.max(1, Math.floor(view.pageOf(id)) || 1), pages)
  const start = (page - 1) * ROWS_ON_A_PAGE
  const rows = table.rowsIn(start, start + ROWS_ON_A_PAGE)
  const links = Object.entries({ First: 1, Previous: page - 1, Next: page + 1, Last: pages })
    .filter(([, target]) => target !== page && target >= 1 && target <= pages)
    .map(([label, target]) => html`<a href="${linkTo(view, { [id]: String(target) })}#${id}">${label}</a>`)
  const pager = html`<nav class="pages"><span>Rows ${start + 1} to ${start + rows.length} of ${table.length}</span>${links}</nav>`
  return [tableMarkup(table.heads, rows), pages > 1 && pager]
}
