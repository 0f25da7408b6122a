import { statusPage } from '../../dist/routes/lib/status/page.js'
import { troubleIn } from '../../dist/routes/lib/status/trouble.js'
import { NO_INPUTS } from '../../dist/src/report/input-facts.js'
import t from '../helpers/tap.js'
import { daysAgo, fleetOf, minutesAgo, OLD_NODE, OLD_SET, report, seen, serving, worker } from './situations.js'

// What the page holds. test/e2e/status-page.test.js has how a browser shows it.

function booted(minutes, outcome) {
  const time = minutesAgo(minutes)
  const boot = {
    time,
    firstTime: time,

    attempts: 1,
    address: '10.0.0.1',
    agent: 'Ignition/2.16.2',
    pool: 'worker',
    outcome,
  }
  return { fetches: [boot], dropped: 0, nodesWatchedSince: 0 }
}

const emptied = { severity: 'warning', code: 'policy-emptied', message: 'has become empty', remedy: '' }

t.test('each kind of trouble is at the top, with a link to its section', async (t) => {
  for (const [given, ...headlines] of [
    [{}],
    [{ problem: 'no usage record is kept' }],
    [{ machineTable: booted(61, 'cut') }],
    [{ problem: 'the disk is full', isFault: true }, 'Requests are not being recorded'],
    [{ inputs: NO_INPUTS }, 'The inputs are not loaded yet'],
    [{ outage: { since: 0, cause: 'the API is down' } }, 'The inputs may be out of date'],
    [{ findings: [emptied] }, 'The policy file holds no policy'],
    [{ machineTable: booted(5, 'cut') }, '1 boot failed in the last hour'],
    [{ machineTable: booted(45, 'served'), fleet: fleetOf() }, '1 machine fetched a config and never joined'],
    [{ fleet: fleetOf(worker('w1', { state: 'Degraded' })) }, 'The update of node w1 is stuck'],
    [
      { fleet: fleetOf(worker('w1', { hold: { since: daysAgo(2) } })) },
      '1 hold will not keep a node from updating',
      '1 node held for too long',
    ],
    [{ bootSources: OLD_SET, policy: serving() }, 'New machines of 1 boot source would not join', '1 error to fix'],
  ]) {
    const made = report(given)
    const troubles = troubleIn(made)
    const page = statusPage(made)
    t.strictSame(
      troubles.map(({ headline }) => headline),
      headlines,
    )
    t.strictSame(
      troubles.filter(({ section }) => !page.includes(`<section id="${section}">`)),
      [],
    )
    t.equal(page.includes('class="card good"'), troubles.length === 0 && made.spec2.answer === 'yes')
  }
})

t.test('many spec 3 clients do not push out the one on spec 2, and what is left out is counted', async (t) => {
  const clients = [1, 2, 3, 4, 5].map((host) => ({ address: `10.1.0.${host}`, agent: '', last: daysAgo(0) }))
  const newer = Array.from({ length: 50 }, (_, index) => seen('3.4.0', 0, { pool: `pool-${index}`, clients, count: 9 }))
  const page = statusPage(report({ entries: [...newer, ...OLD_NODE] }))
  const rows = page
    .slice(page.indexOf('<section id="clients">'), page.indexOf('<section id="conditions">'))
    .split('<tr>')
  t.match(rows[2], />10\.0\.0\.7</)
  t.match(rows[8], />and up to 4 more</)
  t.match(rows.at(-1), />Rows 1 to 50 of 301</)
})
