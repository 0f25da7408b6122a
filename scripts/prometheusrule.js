// Prints deploy/alerts.yaml as a PrometheusRule.
import { readFileSync } from 'node:fs'
import { parse, stringify } from 'yaml'

const rule = {
  apiVersion: 'monitoring.coreos.com/v1',
  kind: 'PrometheusRule',
  metadata: { name: 'machine-config-server', namespace: 'openshift-machine-config-operator' },
  spec: parse(readFileSync(new URL('../deploy/alerts.yaml', import.meta.url), 'utf8')),
}

console.log('# Generated from alerts.yaml: node scripts/prometheusrule.js > deploy/rules/prometheusrule.yaml')
process.stdout.write(stringify(rule, { lineWidth: 0 }))
