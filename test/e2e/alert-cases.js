// What promtool runs the rules on. A series has one sample a minute from time 0. `firing` gives, for each moment,
// every alert that fires then, so a moment with none is a quiet one for all rules.

export const UP = 'up{job="machine-config-server", instance="a"}'

const alert = (alertname, severity, labels) => ({ alertname, severity, ...labels })
const worker = { pool: 'worker' }
const lastSpec2 = (negotiation, more = '') =>
  `mcs_spec2_last_request_timestamp_seconds{pool="worker", negotiation="${negotiation}"${more}}`
const failures = (pool, reason) => `mcs_config_failures_total{pool="${pool}", reason="${reason}"}`
const handshakes = (reason) => `mcs_tls_handshake_failures_total{listener="secure", reason="${reason}"}`
const found = (code, level = 'warning') => `mcs_findings{code="${code}", level="${level}", pool="worker"}`

/** One request in minute 2 is the series' very first sample. It fires at once, and for an hour. */
const oneRequest = (series, expected) => [
  {
    name: 'one request',
    series: { [series]: '_ _ 100x90' },
    firing: { '1m': [], '2m': [expected], '61m': [expected], '62m': [] },
  },
  {
    name: 'one request, then a restart',
    series: { [series]: '_ _ 100 stale' },
    firing: { '3m': [expected], '61m': [expected], '62m': [] },
  },
  {
    name: 'one request long before the first scrape',
    series: { [series]: '_x29 100x60' },
    firing: { '30m': [expected], '62m': [] },
  },
]

/** A state that lasts from minute 5 to minute 25. */
const lasting = (series, expected, [good, bad] = ['stale', 1]) => ({
  name: series,
  series: { [series]: `${`${good} `.repeat(5)}${bad}x20 ${good}` },
  firing: { '4m': [], '6m': [], '20m': [expected], '27m': [] },
})

/** A node that fails every five seconds until minute 20. */
const retrying = (series, expected) => ({
  name: series,
  series: { [series]: '1+12x20 241x20' },
  firing: { '5m': [], '15m': [expected], '30m': [] },
})

const requested = alert('MCSIgnitionSpec2Requested', 'warning', worker)
const fallback = alert('MCSIgnitionSpec2Fallback', 'info', worker)
const down = alert('MCSDown', 'warning', { job: 'machine-config-server' })
const stale = alert('MCSInputsStale', 'warning', { instance: 'a' })
const retiring = alert('MCSRetiringSpecInUse', 'info', worker)

export const CASES = [
  ...oneRequest(lastSpec2('accept'), requested),
  ...oneRequest('mcs_spec_last_used_timestamp_seconds{pool="worker", spec="2.2.0"}', requested),
  ...oneRequest(lastSpec2('query'), fallback),
  ...oneRequest(lastSpec2('default', ', job="any"'), fallback),
  ...oneRequest(
    'mcs_denied_last_request_timestamp_seconds{reason="token-missing"}',
    alert('MCSRequestsDenied', 'warning', { reason: 'token-missing' }),
  ),
  ...oneRequest('mcs_answers_last_cut_timestamp_seconds{pool="worker"}', alert('MCSAnswerCut', 'warning', worker)),
  {
    name: 'replicas raise one alert, for an hour after the last request',
    series: {
      [lastSpec2('accept', ', instance="a"')]: '0x100',
      [lastSpec2('accept', ', instance="b"')]: '_x29 1790x70',
    },
    firing: { '31m': [requested], '89m': [requested], '90m': [] },
  },
  {
    name: 'spec 3 in use',
    series: { 'mcs_spec_last_used_timestamp_seconds{pool="worker", spec="3.2.0"}': '0+60x30' },
    firing: { '20m': [] },
  },

  retrying(
    failures('worker', 'invalid-input'),
    alert('MCSRequestsFailing', 'warning', { ...worker, reason: 'invalid-input' }),
  ),
  retrying(
    handshakes('certificate-rejected'),
    alert('MCSTLSHandshakesFailing', 'warning', { listener: 'secure', reason: 'certificate-rejected' }),
  ),
  retrying(
    'mcs_connections_dropped_total{listener="secure", reason="no-proxy-header"}',
    alert('MCSConnectionsDropped', 'warning', { listener: 'secure', reason: 'no-proxy-header' }),
  ),
  {
    name: 'failures that page nobody',
    series: {
      [failures('worker', 'bootstrap-pool')]: '1+12x30',
      [failures('unknown', 'unknown-pool')]: '1+12x30',
      [failures('worker', 'bad-spec')]: '1+12x30',
      [failures('worker', 'untranslatable')]: '1 2x30',
      [handshakes('abandoned')]: '1+60x30',
      [handshakes('certificate-rejected')]: '1 2x30',
    },
    firing: { '3m': [], '12m': [], '25m': [] },
  },

  lasting(UP, { ...down, instance: 'a' }, [1, 0]),
  { name: 'no target', series: { [UP]: '1 stale' }, firing: { '5m': [], '15m': [down] } },
  lasting('mcs_inputs_stale_seconds{instance="a"}', stale, [0, 30]),
  lasting('mcs_ready{instance="a"}', stale, [1, 0]),
  lasting('mcs_input_errors', alert('MCSInputErrors', 'warning'), [0, 2]),
  lasting(
    'mcs_tls_certificate_expiry_timestamp_seconds{listener="secure"}',
    alert('MCSCertificateExpiring', 'warning', { listener: 'secure' }),
    [15 * 86_400, 13 * 86_400],
  ),

  lasting(found('policy-emptied'), alert('MCSInputErrors', 'warning')),
  lasting(found('retiring-in-use'), retiring),
  lasting(found('requirement-unmet'), retiring),
  lasting(found('requirement-unmet', 'error'), alert('MCSRequirementUnmet', 'warning', worker)),
  lasting(
    'mcs_condition{type="Upgradeable", status="False", reason="KubeletSkew"}',
    alert('MCSNotUpgradeable', 'warning', { reason: 'KubeletSkew' }),
  ),
  lasting(
    'mcs_condition{type="ImplicitlyEnabledCapabilities", status="True"}',
    alert('MCSSpecImplicitlyEnabled', 'info'),
  ),
  lasting(found('unservable-in-use', 'error'), alert('MCSPoolUnservable', 'warning', worker)),
  lasting('mcs_spec2_machineconfigs{translatable="false"}', alert('MCSMachineConfigUntranslatable', 'warning'), [0, 1]),
  lasting(found('retired-machineconfig', 'error'), alert('MCSMachineConfigRetired', 'warning')),
  lasting(
    'mcs_boot_source{kind="MachineSet", name="a", verdict="failing"}',
    alert('MCSBootSourceFailing', 'warning', { kind: 'MachineSet', name: 'a' }),
  ),
  lasting(found('boot-source-expiring'), alert('MCSBootSourceExpiring', 'warning')),
  lasting(
    'mcs_stuck_nodes{pool="worker", cause="drift"}',
    alert('MCSNodesStuck', 'warning', { ...worker, cause: 'drift' }),
  ),
  lasting(found('hold-too-old'), alert('MCSHoldTooOld', 'warning', worker)),
  lasting(found('hold-ineffective'), alert('MCSHoldIneffective', 'warning', worker)),
  lasting(found('kubelet-skew'), alert('MCSKubeletSkew', 'warning', worker)),
  {
    name: 'a healthy report',
    series: {
      'mcs_condition{type="Upgradeable", status="True"}': '1x30',
      'mcs_condition{type="ImplicitlyEnabledCapabilities", status="False"}': '1x30',
      'mcs_spec2_machineconfigs{translatable="true"}': '3x30',
      'mcs_stuck_nodes{pool="worker", cause="paused"}': '3x30',
      [found('usage-unknown', 'note')]: '1x30',
    },
    firing: { '20m': [] },
  },
]
