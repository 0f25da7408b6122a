// Generated configs for the files stage. Names come from small pools so that they collide, with each other and with
// the image in helpers/ignition.js. Every source is a data URL. Some configs are not valid.
import { createHash } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'

const one = (...values) => fc.constantFrom(...values)
const some = (item, maxLength) => fc.array(item, { maxLength })
const fields = (shape, ...requiredKeys) => fc.record(shape, { requiredKeys, noNullPrototype: true })
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 4 }, { arbitrary: rare, weight: 1 })

const UNITS = '/etc/systemd/system'
const path = mostly(
  one(
    '/etc/a',
    '/etc/b',
    '/etc/c',
    '/etc/a/b',
    '/etc/a/b/c',
    '/etc/ab',
    '/srv/x/y',
    '/srv/x',
    '/etc/existing.conf',
    '/etc/existing.d',
    '/etc/existing.d/kept',
    '/etc/existing.d/x/y',
  ),
  one(
    '/etc/existing.link',
    '/var/home/core',
    '/var/home/core/f',
    `${UNITS}/a.service`,
    `${UNITS}/a.service.d`,
    `${UNITS}/a.service.d/x.conf`,
    '/etc/systemd/network/a.network',
  ),
)
const owner = one({}, { id: 0 }, { id: 1000 }, { name: 'core' }, { id: -1 }, { name: '' })
const mode = one(0, 0o600, 0o644, 0o700, 0o755, 0o755, 0o4755, 0o1777)
const unitText = one('', '[Service]\nExecStart=/bin/a\n[Install]\nWantedBy=b.target\n', '[Unit]\nDescription=é\n')
const dropins = some(fields({ name: one('x.conf', 'y.conf'), contents: unitText }, 'name'), 2)

function inline(bytes, { gzip, algorithm }) {
  return {
    source: `data:;base64,${(gzip ? gzipSync(bytes) : bytes).toString('base64')}`,
    ...(gzip && { compression: 'gzip' }),
    ...(algorithm && { verification: { hash: `${algorithm}-${createHash(algorithm).update(bytes).digest('hex')}` } }),
  }
}

function config(versions, depth) {
  const spec2 = versions[0].startsWith('2.')
  const packing = fields(
    spec2 ? { algorithm: one('sha512') } : { gzip: fc.boolean(), algorithm: one('sha256', 'sha512') },
  )
  const bytes = one('', 'one\n', 'two %+\n', '\xff\x00').map((text) => Buffer.from(text, 'latin1'))
  const resource = mostly(
    fc.tuple(bytes, packing).map((given) => inline(...given)),
    one({ source: 'data:,three' }, { source: '' }, ...(spec2 ? [{}] : [])),
  )
  const where = spec2
    ? {
        filesystem: one('root'),
        path: mostly(
          path,
          path.map((clean) => `/${String(clean)}/`),
        ),
      }
    : { path }
  const node = (shape, ...required) =>
    fields(
      { ...where, overwrite: mostly(one(true), one(false)), user: owner, group: owner, ...shape },
      ...Object.keys(where),
      ...required,
    )
  const account = {
    uid: one(1500, 1501),
    gecos: one('', 'G'),
    homeDir: one('', '/srv/h', '/srv/i'),
    groups: one([], ['wheel'], ['wheel', 'core']),
    shell: one('', '/bin/x'),
    noCreateHome: fc.boolean(),
    noUserGroup: fc.boolean(),
    primaryGroup: one('', 'wheel'),
    system: fc.boolean(),
  }
  const login = {
    name: one('core', 'ann', 'bob'),
    passwordHash: one('', 'x1', 'x2'),
    sshAuthorizedKeys: fc.subarray(['key one', 'key two']),
  }
  const child =
    depth > 0 &&
    fc
      .tuple(config(versions, depth - 1), packing)
      .map(([given, packed]) => inline(Buffer.from(JSON.stringify(given)), packed))
  const rarely = (section) => mostly(one(undefined), section)
  return fields(
    {
      ignition: fields(
        {
          version: one(...versions),
          ...(child && {
            config: mostly(
              fields({ [spec2 ? 'append' : 'merge']: some(child, 2) }),
              rarely(fields({ replace: child })),
            ),
          }),
        },
        'version',
      ),
      storage: fields({
        directories: some(node({ mode }), 3),
        files: some(node({ mode, contents: resource, append: spec2 ? fc.boolean() : some(resource, 2) }), 3),
        links: some(
          node(
            {
              target: fc.oneof(
                path,
                one('/etc/existing.conf', '/etc/existing.d/kept', 'existing.d', 'a', 'b', '../a', '/dev/null'),
              ),
              hard: mostly(one(false), one(true)),
            },
            'target',
          ),
          2,
        ),
      }),
      systemd: fields({
        units: some(
          fields(
            {
              name: one('a.service', 'existing.service'),
              contents: unitText,
              dropins,
              enabled: fc.boolean(),
              mask: fc.boolean(),
              ...(spec2 && { enable: fc.boolean() }),
            },
            'name',
          ),
          3,
        ),
      }),
      passwd: rarely(
        fields({
          users: some(
            spec2
              ? mostly(fields({ ...login, ...account }, 'name'), fields({ ...login, create: fields(account) }, 'name'))
              : fields({ ...login, ...account }, 'name'),
            3,
          ),
          groups: some(
            fields(
              {
                name: one('ops', 'dev', 'wheel'),
                gid: one(2000, 2001),
                passwordHash: one('', 'x1'),
                system: fc.boolean(),
              },
              'name',
            ),
            2,
          ),
        }),
      ),
      ...(spec2 && {
        networkd: rarely(
          fields({ units: some(fields({ name: one('a.network'), contents: unitText, dropins }, 'name'), 2) }),
        ),
      }),
    },
    'ignition',
    'storage',
  ).map((given) => JSON.parse(JSON.stringify(given)))
}

/** Configs of the given specs of one major, with inline children nested up to `depth`. */
export const configs = (versions, depth = 2) => config(versions, depth)
