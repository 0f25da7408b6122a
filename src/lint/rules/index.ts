import { firstOfEachFile, type Finding } from '../../core/finding.js'
import { asErrorIfMistake } from '../../machineconfig/severity.js'
import type { Rule, Scope, Subject } from '../rule.js'
import { ACCOUNT_RULES } from './accounts.js'
import { BOOT_RULES } from './boot.js'
import { CONTENT_RULES } from './contents.js'
import { KUBELET_RULES } from './kubelet.js'
import { OPERATOR_OBJECT_RULES } from './operator-objects.js'
import { PATH_RULES } from './paths.js'
import { POOL_RULES } from './pools.js'
import { UNIT_RULES } from './units.js'

export const RULES: readonly Rule[] = [
  ...PATH_RULES,
  ...CONTENT_RULES,
  ...UNIT_RULES,
  ...ACCOUNT_RULES,
  ...BOOT_RULES,
  ...POOL_RULES,
  ...KUBELET_RULES,
  ...OPERATOR_OBJECT_RULES,
]

/** What the rules of one scope find, before anything is silenced. */
export function applyRules(scope: Scope, subject: Subject): Finding[] {
  const findings = RULES.filter((rule) => rule.scope.includes(scope)).flatMap(
    ({ name, code, severity, remedy, find }) =>
      Array.from(find(subject), (found) => asErrorIfMistake({ severity, code, rule: name, remedy, ...found })),
  )
  return firstOfEachFile(findings)
}
