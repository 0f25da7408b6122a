// Where each part of a YAML text stands, from the events of the parser that reads its values.
import type { EventType, State } from 'js-yaml'
import type { Path } from '../core/finding.js'
import { isObject } from '../core/json.js'

export interface Outline {
  start: number
  end: number
  value: unknown
  /** The items of a list, or the keys and the values of a mapping in turn. */
  children: Outline[]
  /** For an alias, what it stands for. */
  target?: Outline
  fields?: Map<string, { key: Outline; value?: Outline }>
}

/** What an unquoted << is read as, until its merge is applied. No text has a NUL. */
export const MERGE_KEY = '\0<<'

const COLON = /\s*:/y
const ALIAS = /\*(\S+)\s*$/
const LAST_WORD = /\S+(?=\s*$)/

export class Outliner {
  readonly #open: Outline[] = [{ start: 0, end: 0, value: undefined, children: [] }]
  readonly #anchors = new Map<string, Outline>()

  constructor(private readonly text: string) {}

  get documents(): Outline[] {
    return this.#open[0]?.children ?? []
  }

  readonly listener = (event: EventType, state: State): void => {
    const { position, result, kind, anchor } = state as State & { anchor: string | null }
    if (event === 'open')
      return void this.#open.push({ start: position, end: position, value: undefined, children: [] })
    const opened = this.#open.pop() as Outline
    // The parser tries each node as the first key of a mapping, and keeps the result if it is none.
    const [only, second] = opened.children
    const node =
      only && !second && only.value === result ? only : Object.assign(opened, { end: position, value: result })
    if (kind === null && result !== null) node.target ??= this.#anchors.get(ALIAS.exec(this.#sourceOf(node))?.[1] ?? '')
    if (anchor !== null) this.#anchors.set(anchor, node)
    this.#open.at(-1)?.children.push(node)
  }

  /** The start of the deepest part of a path that the document has. */
  offsetOf(document: Outline | undefined, path: Path): number | undefined {
    let node = document
    let start = node?.start
    for (const step of path) {
      const field = node && this.#fieldsOf(node).get(String(step).toLowerCase())
      node = Array.isArray(node?.value) ? node.children[Number(step)] : field?.value
      start = (field?.key ?? node)?.start ?? start
    }
    return start
  }

  /** The text of the scalar at a path, even behind an alias or a << merge. */
  spellingOf(document: Outline | undefined, path: Path): string | undefined {
    const found = path.reduce((node, step) => this.#childOf(node, String(step)), document)
    const node = found?.target ?? found
    return node && typeof node.value !== 'object' ? LAST_WORD.exec(this.#sourceOf(node))?.[0] : undefined
  }

  #sourceOf({ start, end }: Outline): string {
    return this.text.slice(start, end)
  }

  #childOf(parent: Outline | undefined, name: string): Outline | undefined {
    const node = parent?.target ?? parent
    if (!node || Array.isArray(node.value)) return node?.children[Number(name)]
    const fields = this.#fieldsOf(node)
    const merged = fields.get(MERGE_KEY)?.value
    const sources = Array.isArray(merged?.value) ? merged.children : [merged]
    return (
      fields.get(name.toLowerCase())?.value ??
      sources.map((source) => source && this.#childOf(source, name)).find(Boolean)
    )
  }

  /** Ignition ignores the case of keys. The index keeps many findings in a large mapping from taking quadratic time. */
  #fieldsOf(node: Outline): NonNullable<Outline['fields']> {
    if (node.fields) return node.fields
    node.fields = new Map()
    const parts = (isObject(node.value) ? node.children : []).values()
    for (const key of parts) {
      COLON.lastIndex = key.end
      node.fields.set(String(key.value).toLowerCase(), {
        key,
        value: COLON.test(this.text) ? parts.next().value : undefined,
      })
    }
    return node.fields
  }
}
