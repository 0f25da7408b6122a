import { directory, file } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { mergedWorker } from '../helpers/rendering.js'
import t from '../helpers/tap.js'
import { CASES } from '../vm/cases.js'

const { input } = CASES.find(({ name }) => name === 'down-mib-guard-then-delete')
const COMMANDS = {
  translate: ['translate', '--to', '2.3', file('config.ign', input)],
  render: [
    'render',
    'worker',
    '--spec',
    '2.3',
    '--ignore',
    'operator-rejects',
    '--from',
    directory(mergedWorker(input)),
  ],
}

for (const [name, args] of Object.entries(COMMANDS)) {
  t.test(`${name} gives a config that could destroy data only with --assume-blank-disks`, async (t) => {
    const refused = await cli(args)
    t.strictSame([refused.code, refused.stdout], [1, ''])
    t.match(refused.stderr, /partitions\.0\.sizeMiB: partition 1 of \/dev\/vda: /)

    const accepted = await cli([...args, '--assume-blank-disks'])
    t.equal(accepted.code, 0)
    t.strictSame(JSON.parse(accepted.stdout).storage.disks, input.storage.disks)
  })
}
