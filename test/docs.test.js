import { chmodSync, cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { createProgram } from '../dist/src/cli/program.js'
import { CODES } from '../dist/src/core/codes/index.js'
import { directory, EXAMPLES, file } from './helpers/files.js'
import { launch, MAIN } from './helpers/processes.js'
import { needs, ROOT } from './helpers/programs.js'
import { startServer } from './helpers/server.js'
import t from './helpers/tap.js'

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
const read = (page) => readFileSync(join(ROOT, page), 'utf8')
const blocksOf = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))].map(([, body]) => body)

const executable = file('machine-config-server', `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n`)
chmodSync(executable, 0o755)

/** A line of `...` stands for any lines. */
const patternOf = (output) =>
  new RegExp(
    `^${output
      .split(/^\.\.\.\n/m)
      .map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
      .join('(?:.*\\n)*')}$`,
  )

for (const page of PAGES.filter((name) => blocksOf(name, 'console').length > 0)) {
  const usesCurl = blocksOf(page, 'console').join('').includes('$ curl')
  t.test(`the examples of ${page} print what it says`, usesCurl ? needs('curl') : {}, async (t) => {
    const cwd = directory()
    for (const name of ['examples', 'docs']) cpSync(join(ROOT, name), join(cwd, name), { recursive: true })
    const urls = usesCurl && (await startServer(t, ['serve', EXAMPLES])).urls
    for (const step of blocksOf(page, 'console').join('').split(/^\$ /m).slice(1)) {
      const [, command, output] = /^((?:.*\\\n)*.*)\n([^]*)$/.exec(step)
      const line = command.replace('localhost:22624', urls.insecure).replace('localhost:9626', urls.metrics)
      const { stdout } = await launch('sh', ['-c', `exec 2>&1\n${line}`], {
        cwd,
        env: { PATH: dirname(executable) + delimiter + process.env.PATH, no_proxy: '*' },
      }).ended
      t.match(stdout.replaceAll('\r', ''), patternOf(output), command)
    }
  })
}

t.test('the JavaScript examples run', async (t) => {
  const examples = PAGES.flatMap((page) => blocksOf(page, 'js'))
  t.ok(examples.length > 0)
  for (const input of examples)
    t.match(await launch(process.execPath, ['--input-type=module'], { cwd: ROOT, input }).ended, {
      code: 0,
      stdout: /./,
      stderr: /^$/,
    })
})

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
