import { join } from 'node:path'
import { EXAMPLES } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { LOOPBACK } from '../helpers/server.js'
import t from '../helpers/tap.js'

t.test('mistakes give exit code 1 or 2, a message, and no stack trace', async (t) => {
  const rows = [
    [[], 2, /Usage/],
    [['serv'], 2, /Did you mean serve/],
    [['serve'], 2, /missing required argument/],
    [['serve', EXAMPLES, '--insecure-port', '70000'], 2, /0 to 65535/],
    [['serve', EXAMPLES, '--default-spec', '4'], 2, /3\.6\.0/],
    [['serve', EXAMPLES, '--cert', 'tls.crt'], 2, /go together/],
    [['serve', EXAMPLES, '--allow-cidr', '10.0.0.0/33'], 2, /10\.0\.0\.0\/16/],
    [['serve', join(EXAMPLES, 'nowhere'), ...LOOPBACK], 1, /nowhere: no such file/],
    [['bootstrap', '--bootstrap-kubeconfig', join(EXAMPLES, 'nowhere'), ...LOOPBACK], 1, /nowhere: cannot be read/],
    [['start'], 2, /--apiserver-url/],
    [['start', '--apiserver-url', 'https://api.example.test:6443', ...LOOPBACK], 1, /--kubeconfig/],
    [['translate', '--to', '2.1'], 2, /Choose one of/],
    [['translate', '--to', '3.2', EXAMPLES], 1, /it is a directory/],
    [['translate', '--to', '3.2'], 1, /stdin: is empty/],
    [['render', 'worker'], 2, /--from/],
    [['render', 'worker', '--from', EXAMPLES, '--kubeconfig', 'config'], 2, /either/],
    [['render', 'nope', '--from', EXAMPLES], 1, /infra, master, worker/],
    [['check', '--from', EXAMPLES, '--to', '4.22'], 2, /--payload-version/],
    [['stub', 'worker', '--spec', '3.2', '--url', 'https://fd00::1:22623'], 2, /brackets/],
  ]
  for (const [args, code, stderr] of rows) {
    const result = await cli(args)
    t.match(result, { code, stderr, stdout: /^$/ }, args.join(' '))
    t.notMatch(result.stderr, /^\s+at /m)
  }
  t.match(await cli(['--v=2', '--payload-version', '4.20.0', 'version']), {
    code: 0,
    stdout: /^MachineConfigServer v\d/,
  })
})
