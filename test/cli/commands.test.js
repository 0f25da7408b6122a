import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { createProgram } from '../../dist/src/cli/program.js'
import { EXAMPLES } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { LOOPBACK } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.jobs = 2

const NOWHERE = join(EXAMPLES, 'nowhere')
const CHECK = ['check', '--from', EXAMPLES]
const FROM_4_20 = [...CHECK, '--payload-version=4.20.3']

const MISTAKES = [
  [[], 2, /^Usage: /],
  [['serv'], 2, /Did you mean serve\?/],
  [['serve'], 2, /^error: missing required argument 'dir'/],
  [['serve', EXAMPLES, '--insecure-port', '70000'], 2, /0 to 65535/],
  [['serve', EXAMPLES, '--default-spec', '4'], 2, /Choose one of 2\.2\.0, /],
  [['serve', EXAMPLES, '--cert', 'tls.crt'], 2, /go together/],
  [['serve', EXAMPLES, '--allow-cidr', '10.0.0.0/33'], 2, /10\.0\.0\.0\/16/],
  [['serve', NOWHERE, ...LOOPBACK], 1, /nowhere: no such file/],
  [['bootstrap', '--bootstrap-kubeconfig', NOWHERE, ...LOOPBACK], 1, /nowhere: cannot be read/],
  [['start'], 2, /^error: required option '--apiserver-url/],
  [['start', '--apiserver-url', 'https://api.example.test:6443', ...LOOPBACK], 1, /--kubeconfig/],
  [['translate', '--to', '2.1'], 2, /Choose one of/],
  [['translate', '--to', '3.2', EXAMPLES], 1, /it is a directory/],
  [['translate', '--to', '3.2'], 1, /stdin: is empty/],
  [['render', 'worker'], 2, /^error: give --from /],
  [['render', 'worker', '--from', EXAMPLES, '--kubeconfig', 'config'], 2, /^error: give either --from or --kubeconfig/],
  [['render', 'worker', '--from', EXAMPLES, '--context', 'a'], 2, /^error: give either --from or --context\n$/],
  [['render', 'worker', '--exclude', 'a', '--kubeconfig', 'config'], 2, /^error: --exclude needs /],
  [['render', 'worker', '--from', EXAMPLES, '--bootstrap-certs', '../a=b'], 2, /HOST must be the name of a registry/],
  [['render', 'nope', '--from', EXAMPLES], 1, /the pools are: infra, master, worker\n/],
  [[...CHECK, '--specs', '9'], 2, /The range matches no spec/],
  [
    [...CHECK, '--to', '4.22'],
    2,
    /^error: --to needs the running release, .* --payload-version, such as 4\.20\.3\.\n$/,
  ],
  [[...FROM_4_20, '--to', '4.19'], 2, /^error: --to 4\.19 is older than the running release, 4\.20\n$/],
  [[...FROM_4_20, '--to', '9.0'], 2, /^error: no known upgrade path .* from 4\.20 to 9\.0\n$/],
  [['export', '--host', 'a', '--host=b'], 2, /^error: --host takes one value, but was given several\n/],
  [['--v=2', 'start', '-v', '4'], 2, /^error: --v takes one value/],
  [['translate', '--fs-map', 'a=/x', '--fs-map', 'a=/y'], 2, /a already has another path/],
  [['bootstrap', '--bootstrap-certs', 'a=x', '--bootstrap-certs', 'a=y'], 2, /already has a file/],
  [['stub', 'worker', '--spec', '3.2', '--url', 'https://fd00::1:22623'], 2, /goes in brackets/],
]

for (const [args, code, message] of MISTAKES) {
  t.test(`a mistake gives a message and no stack trace: ${args.join(' ')}`, async (t) => {
    const result = await cli(args)
    t.strictSame([result.code, result.stdout], [code, ''])
    t.match(result.stderr, message)
    t.notMatch(result.stderr, /^\s+at /m)
  })
}

t.test("flags may stand before the command, as the Go server's do", async (t) => {
  const { code, stdout } = await cli(['--v=2', '--payload-version', '4.20.0', 'version'])
  t.equal(code, 0)
  t.match(stdout, /^MachineConfigServer v\d+\.\d+\.\d+\n$/)
})

/** Parses the flags of a command without running it. */
async function flagsOf(name, ...args) {
  const command = (await createProgram(name)).commands[0].configureOutput({ writeErr: () => undefined })
  command.parseOptions(args)
  return command.opts()
}

t.test('every flag that is repeated is honoured or refused', async (t) => {
  const pairs = [
    ['1', '2'],
    ['3.2', '3.4'],
    ['4.19', '4.20'],
    ['1h', '2h'],
    ['info', 'warn'],
    ['a=/a', 'b=/b'],
    ['http://a', 'http://b'],
    ['10.0.0.0/8', 'fd00::/8'],
    ['ignored-field', 'suspect-field'],
    ['text', 'github'],
    ['reboot', 'drain'],
  ]
  for (const command of (await createProgram()).commands) {
    for (const { long } of command.options.filter(({ required }) => required)) {
      const parse = (...values) =>
        flagsOf(command.name(), ...values.map((value) => `${long}=${value}`)).catch((error) => error)
      const tries = await Promise.all(pairs.map(async ([a, b]) => [await parse(a), await parse(b), await parse(a, b)]))
      const [first, last, both] = tries.find((parsed) => parsed.slice(0, 2).every((one) => !(one instanceof Error)))
      const isKept = !isDeepStrictEqual(both, first) && !isDeepStrictEqual(both, last)
      t.ok(both instanceof Error ? both.message.includes('takes one value') : isKept, `${command.name()} ${long}`)
    }
  }
})

t.test("the stock pod's flags are taken, and so is one value given twice", async (t) => {
  const stock = [
    '--apiserver-url=https://a:6443',
    '--payload-version=4.20.0',
    '--tls-cipher-suites=A,B',
    '--tls-min-version=VersionTLS12',
    '--v=0',
  ]
  t.match(await flagsOf('start', ...stock, '--v=0', '--tls-cipher-suites=C'), {
    v: 0,
    tlsCipherSuites: ['A', 'B', 'C'],
  })
})
