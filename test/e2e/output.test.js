import { existsSync, openSync } from 'node:fs'
import { EXAMPLES } from '../helpers/files.js'
import { cli, launchCli } from '../helpers/processes.js'
import t from '../helpers/tap.js'

const RENDER = ['render', 'worker', '--from', EXAMPLES]

t.test('output that cannot be written is an error', { skip: !existsSync('/dev/full') }, async (t) => {
  const stdio = ['ignore', openSync('/dev/full', 'w'), 'pipe']
  const expected = 'error: cannot write the output: the disk is full\n'
  const rendered = await cli(RENDER, { stdio })
  t.strictSame([rendered.code, rendered.stderr], [1, expected])
  const compared = await cli(['diff', EXAMPLES, EXAMPLES], { stdio })
  t.strictSame([compared.code, compared.stderr], [2, expected], 'for diff, 1 would mean a difference')
})

t.test('a reader that leaves early is no error', async (t) => {
  const render = launchCli(RENDER)
  render.child.stdout.destroy()
  const { code, stderr } = await render.ended
  t.strictSame({ code, stderr }, { code: 0, stderr: '' })
})
