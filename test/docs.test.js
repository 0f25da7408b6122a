import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createProgram } from '../dist/src/cli/program.js'
import { CODES } from '../dist/src/core/codes.js'
import { ROOT } from './helpers/programs.js'
import t from './helpers/tap.js'
import { PAGES, read } from './helpers/docs.js'

t.test('every error code is listed, with its status and remedy', async (t) => {
  const rows = Object.entries(CODES).map(
    ([code, { status, title, remedy }]) => `| ${[`\`${code}\``, status, title, remedy].filter(Boolean).join(' | ')} |`,
  )
  t.same(
    read('docs/errors.md')
      .split('\n')
      .filter((line) => line.startsWith('| `')),
    rows,
  )
})

t.test('the reference has every command and flag, and no page names a flag that does not exist', async (t) => {
  const { commands } = await createProgram()
  const flags = new Set(commands.flatMap(({ options }) => options.map(({ long }) => long)))
  const reference = read('docs/commands.md')
  t.same(
    [...commands.map((command) => command.name()), ...flags].filter(
      (word) => !new RegExp(`[\\s\`[]${word}[\\s\`\\]]`).test(reference),
    ),
    [],
  )
  const used = PAGES.flatMap((page) => read(page).match(/machine-config-server [a-z]+ [^|`\n]*/g) ?? []).flatMap(
    (line) => line.match(/(?<= )--[\w-]+/g) ?? [],
  )
  t.same(
    used.filter((flag) => !flags.has(flag)),
    [],
  )
})

t.test('links lead somewhere, and the README lists every page', async (t) => {
  const anchorsOf = (path) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, target, anchor]) => {
        const path = join(ROOT, target ? join(dirname(page), target) : page)
        return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor))
      })
      .map(([link]) => `${page}: ${link}`),
  )
  t.same(broken, [])
  t.same(
    PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page})`)),
    [],
  )
})
