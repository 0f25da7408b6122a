# Generated from alerts.yaml: node scripts/prometheusrule.js > deploy/rules/prometheusrule.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: machine-config-server
  namespace: openshift-machine-config-operator
spec:
  groups:
    - name: mcs-requests
      rules:
        - alert: MCSIgnitionSpec2Requested
          expr: |
            time() - max by (namespace, pool) (
              max_over_time(mcs_spec2_last_request_timestamp_seconds{negotiation="accept"}[1h])
              or max_over_time(mcs_spec_last_used_timestamp_seconds{spec=~"2[.].*"}[1h])
            ) < 3600
          labels:
            severity: warning
          annotations:
            summary: A node asked for pool {{ $labels.pool }} in Ignition spec 2.
            description: The log and the /status page name the client. Update its boot image and its pointer config.
            runbook: docs/runbook.md#mcsignitionspec2requested
        - alert: MCSIgnitionSpec2Fallback
          expr: |
            time() - max by (namespace, pool) (
              max_over_time(mcs_spec2_last_request_timestamp_seconds{negotiation!="accept"}[1h])
            ) < 3600
          labels:
            severity: info
          annotations:
            summary: A client asked for pool {{ $labels.pool }} in Ignition spec 2 without naming it in Accept.
            description: The server's log and its /status page name the client. It is usually curl or a script.
            runbook: docs/runbook.md#mcsignitionspec2fallback
        - alert: MCSRequestsDenied
          expr: time() - max by (namespace, reason) (max_over_time(mcs_denied_last_request_timestamp_seconds[1h])) < 3600
          labels:
            severity: warning
          annotations:
            summary: A request was denied ({{ $labels.reason }}).
            description: The server's log names the client. It is a node that cannot boot, or a stranger.
            runbook: docs/runbook.md#mcsrequestsdenied
        - alert: MCSRequestsFailing
          expr: |
            sum by (namespace, pool, reason) (
              rate(mcs_config_failures_total{pool!="unknown", reason!~"bootstrap-pool|bad-spec|unsupported-spec"}[5m])
            ) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Requests for pool {{ $labels.pool }} keep failing ({{ $labels.reason }}).
            description: New nodes of this pool wait until the cause is fixed.
            runbook: docs/runbook.md#mcsrequestsfailing
        - alert: MCSAnswerCut
          expr: time() - max by (namespace, pool) (max_over_time(mcs_answers_last_cut_timestamp_seconds[1h])) < 3600
          labels:
            severity: warning
          annotations:
            summary: A download of the config of pool {{ $labels.pool }} was cut short.
            description: Ignition does not retry that, so the machine needs a restart. The server's log names the client.
            runbook: docs/runbook.md#mcsanswercut
        - alert: MCSTLSHandshakesFailing
          expr: |
            sum by (namespace, listener, reason) (rate(mcs_tls_handshake_failures_total{reason!="abandoned"}[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: TLS handshakes on the {{ $labels.listener }} port keep failing ({{ $labels.reason }}).
            description: A node with the wrong CA retries for ever. The server's log has the address and the likely cause.
            runbook: docs/runbook.md#mcstlshandshakesfailing
        - alert: MCSConnectionsDropped
          expr: sum by (namespace, listener, reason) (rate(mcs_connections_dropped_total[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The {{ $labels.listener }} port keeps dropping connections ({{ $labels.reason }}).
            description: Nodes whose connections are dropped wait. The server's log has the address and the cause.
            runbook: docs/runbook.md#mcsconnectionsdropped
    - name: mcs-server
      rules:
        - alert: MCSDown
          expr: up{job="machine-config-server"} == 0 or absent(up{job="machine-config-server"})
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A Machine Config Server is down, or none is scraped.
            description: New nodes cannot boot unless another server answers. Running nodes are not affected.
            runbook: docs/runbook.md#mcsdown
        - alert: MCSInputsStale
          expr: max by (namespace, instance) (mcs_inputs_stale_seconds > 0 or mcs_ready == 0)
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.instance }} cannot read its inputs."
            description: It serves what it last knew, or nothing if it has never loaded them.
            runbook: docs/runbook.md#mcsinputsstale
        - alert: MCSInputErrors
          expr: max by (namespace) (mcs_input_errors > 0 or mcs_findings{code="policy-emptied"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: An input, the policy file or the token file is broken.
            description: Pools that depend on a broken input are not served. The /status page names it.
            runbook: docs/runbook.md#mcsinputerrors
        - alert: MCSCertificateExpiring
          expr: min by (namespace, listener) (mcs_tls_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The certificate of the {{ $labels.listener }} port has less than 14 days left.
            description: Clients refuse an expired certificate.
            runbook: docs/runbook.md#mcscertificateexpiring
    - name: mcs-retirement
      rules:
        - alert: MCSRetiringSpecInUse
          expr: max by (namespace, pool) (mcs_findings{code=~"retiring-in-use|requirement-unmet", level="warning"}) > 0
          for: 10m
          labels:
            severity: info
          annotations:
            summary: Something in use retires within the next four minor releases.
            description: The /status page says what, and in which release.
            runbook: docs/runbook.md#mcsretiringspecinuse
        - alert: MCSNotUpgradeable
          expr: max by (namespace, reason) (mcs_condition{type="Upgradeable", status="False"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The next minor upgrade is blocked ({{ $labels.reason }}).
            description: The /status page lists the blockers. Patch releases are not blocked.
            runbook: docs/runbook.md#mcsnotupgradeable
        - alert: MCSSpecImplicitlyEnabled
          expr: max by (namespace) (mcs_condition{type="ImplicitlyEnabledCapabilities", status="True"}) > 0
          for: 10m
          labels:
            severity: info
          annotations:
            summary: A spec is past its retirement but still served.
            description: The /status page says what keeps it on.
            runbook: docs/runbook.md#mcsspecimplicitlyenabled
        - alert: MCSRequirementUnmet
          expr: max by (namespace, pool) (mcs_findings{code="requirement-unmet", level="error"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A dependent cannot get pool {{ $labels.pool }} in any spec that it reads.
            description: The /status page names its requires entry.
            runbook: docs/runbook.md#mcsrequirementunmet
        - alert: MCSPoolUnservable
          expr: max by (namespace, pool) (mcs_findings{code="unservable-in-use"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Pool {{ $labels.pool }} cannot be served in a spec that its nodes use.
            description: The next such node will not boot. The /status page names the field.
            runbook: docs/runbook.md#mcspoolunservable
        - alert: MCSMachineConfigUntranslatable
          expr: max by (namespace) (mcs_spec2_machineconfigs{translatable="false"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A spec 2 MachineConfig cannot be translated to spec 3.
            description: The /status page names it and the field.
            runbook: docs/runbook.md#mcsmachineconfiguntranslatable
        - alert: MCSMachineConfigRetired
          expr: max by (namespace) (mcs_findings{code="retired-machineconfig"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A MachineConfig is written in a spec that the policy has retired.
            description: It is still served. The /status page has the command that migrates it.
            runbook: docs/runbook.md#mcsmachineconfigretired
    - name: mcs-nodes
      rules:
        - alert: MCSBootSourceFailing
          expr: max by (namespace, kind, name) (mcs_boot_source{verdict="failing"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A new machine of {{ $labels.kind }} {{ $labels.name }} would not join the cluster.
            description: The /status page gives the reason and its remedy.
            runbook: docs/runbook.md#mcsbootsourcefailing
        - alert: MCSBootSourceExpiring
          expr: max by (namespace) (mcs_findings{code="boot-source-expiring"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A certificate that new machines need expires within 90 days.
            description: The /status page names the certificate, the date and the boot sources.
            runbook: docs/runbook.md#mcsbootsourceexpiring
        - alert: MCSNodesStuck
          expr: max by (namespace, pool, cause) (mcs_stuck_nodes{cause!="paused"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Nodes of pool {{ $labels.pool }} are stuck, with the cause {{ $labels.cause }}.
            description: For the evidence and the fix, run machine-config-server why pool/{{ $labels.pool }}.
            runbook: docs/runbook.md#mcsnodesstuck
        - alert: MCSHoldTooOld
          expr: max by (namespace, pool) (mcs_findings{code="hold-too-old"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A node has been held for longer than the policy's holdLimit.
            description: The /status page names the node and the reason.
            runbook: docs/runbook.md#mcsholdtooold
        - alert: MCSHoldIneffective
          expr: max by (namespace, pool) (mcs_findings{code="hold-ineffective"}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A held node is in pool {{ $labels.pool }}, which is not paused.
            description: The node controller ignores the hold, and may update the node.
            runbook: docs/runbook.md#mcsholdineffective
        - alert: MCSKubeletSkew
          expr: max by (namespace, pool) (mcs_findings{code="kubelet-skew"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The next minor upgrade would leave a kubelet too far behind the API server.
            description: The /status page names the nodes.
            runbook: docs/runbook.md#mcskubeletskew
