// The syntax tree of a YAML text, with its comments and layout. It is slow to build, so only errors and edits need it.
import { Composer, isAlias, isScalar, Lexer, Parser, visit, type Alias, type CST, type Document, type Node } from 'yaml'
import { LIMITS } from '../core/limits.js'
import { Refusal, tooDeep, type Layout } from './flaws.js'
import { DIALECT } from './yaml-dialect.js'

/** The parser's stack also holds the document and the current scalar. */
const DEEPEST_STACK = LIMITS.nesting + 2

/** Without a limit, deep nesting can abort the process. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser()
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme)
    if (parser.stack.length > DEEPEST_STACK) throw new Refusal(tooDeep(parser.offset))
  }
  yield* parser.end()
}

export const syntaxOf = (text: string): Document[] => [...new Composer(DIALECT).compose(tokensOf(text))]

/** The library would search the whole document for each alias. */
const anchorsOfAliases = new WeakMap<Alias, Node | undefined>()

export const resolved = (node: unknown): unknown => (isAlias(node) ? anchorsOfAliases.get(node) : node)

function layoutOf(syntax: Document): Layout {
  const anchors = new Map<string, Node>()
  visit(syntax, {
    Node(_, node) {
      if (node.anchor) anchors.set(node.anchor, node)
      if (isAlias(node)) anchorsOfAliases.set(node, anchors.get(node.source))
    },
  })
  const [start = 0, end = 0] = syntax.contents?.range ?? []
  // This library is stricter than kubectl about indentation.
  return syntax.errors.length === 0 ? { syntax, range: [start, end] } : { range: [start, syntax.range?.[2] ?? end] }
}

/** Of the documents that are not empty. */
export const layoutsOf = (text: string): Layout[] =>
  syntaxOf(text)
    .filter(({ contents }) => contents && !(isScalar(contents) && contents.value === null))
    .map(layoutOf)
