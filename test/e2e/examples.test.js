// The examples in the docs.
import { chmodSync, cpSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { directory, EXAMPLES, file } from '../helpers/files.js'
import { launch, MAIN } from '../helpers/processes.js'
import { needs, ROOT } from '../helpers/programs.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { blocksOf, PAGES } from '../helpers/docs.js'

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
      const line = command.replace(/(http:\/\/)?localhost:22624/, urls.insecure).replace('localhost:9626', urls.metrics)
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
