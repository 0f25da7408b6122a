import { launch, MAIN } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import t from '../helpers/tap.js'
import { NEW, OLD } from '../diff/sides.js'

t.test('a terminal gets colours', needs('script'), async (t) => {
  const command = [process.execPath, MAIN, 'diff', OLD, NEW].join(' ')
  const env = { TERM: 'xterm', CI: undefined, NO_COLOR: undefined, FORCE_COLOR: undefined }
  const { stdout } = await launch(program('script'), ['-qec', command, '/dev/null'], { env }).ended
  t.ok(stdout.includes('\u001b[32m+\tworld\\x1b[2J\u001b[39m'))
})
