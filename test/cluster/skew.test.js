import { membershipOf } from '../../dist/src/cluster/membership.js'
import { skewAt } from '../../dist/src/cluster/skew.js'
import { parseRelease } from '../../dist/src/core/versions.js'
import { skewLimitOf, upgradePath } from '../../dist/src/machineconfig/releases.js'
import { pool } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { facts, HELD, paused, WORKING } from './facts.js'

const member = (kubelet, owner, options) => membershipOf(facts('a', { ...options, kubelet }), [owner])
const blockedSteps = (one, apiServer, policy, path) =>
  [1, 2, 3, 4, 5].filter((step) => skewAt(step, [one], apiServer, policy, path).length > 0)

t.test('the limit of each release', async (t) => {
  const limits = { '4.19': 1, '4.20': 2, '4.22': 2, '4.23': 1, '5.0': 1, '5.1': 2, '5.2': 3, '5.3': 1 }
  for (const [release, limit] of Object.entries(limits)) t.equal(skewLimitOf(parseRelease(release)), limit, release)
})

t.test('the upgrade step that a kubelet blocks, whether or not the release is known', async (t) => {
  for (const [what, release, apiServer, one, steps] of [
    ['one behind, before an odd release', '4.20', 'v1.33.1', member('v1.32.9+abc', pool('worker')), [1]],
    ['one behind, before an even release', '4.21', 'v1.34.1', member('v1.33.0', pool('worker'), WORKING), []],
    ['two behind', '4.21', 'v1.34.1', member('v1.32.0', pool('worker')), [1]],
    ['paused from one even release to the next', '4.20', 'v1.33.1', member('v1.33.0', paused('worker')), [3]],
    ['held since an odd release', '4.21', 'v1.34.1', member('v1.34.0', pool('worker'), HELD), [2]],
    ['in no pool, from 4.22 to 5.2', '4.22', 'v1.35.1', member('v1.35.0', pool('other')), [4]],
    ['one behind, before 5.0', '4.22', 'v1.35.1', member('v1.34.0', pool('worker')), [1]],
    ['no version', '4.21', 'v1.34.1', member('', paused('worker')), []],
  ]) {
    const path = upgradePath(parseRelease(release), parseRelease('5.5'))
    t.strictSame([blockedSteps(one, apiServer, {}, path), blockedSteps(one, apiServer, {}, [])], [steps, steps], what)
  }
})

t.test('maxKubeletSkew wins', async (t) => {
  const one = member('v1.32.0', paused('worker'), HELD)
  t.strictSame(blockedSteps(one, 'v1.33.1', { maxKubeletSkew: 3 }, []), [3])
  const [{ message, remedy }] = skewAt(3, [one], 'v1.33.1', { maxKubeletSkew: 3 }, [])
  t.equal(message, 'in pool worker, the kubelet of a would be more than 3 minors behind the API server')
  t.match(
    remedy,
    /^Before this upgrade, lift the hold .*, and unpause pool worker .*, and let the nodes update\. That reboots them\.$/,
  )
})
