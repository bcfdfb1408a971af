# No rule names a job, so they work however the daemon is scraped.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rolloutd
  namespace: rolloutd-system
  labels:
    app.kubernetes.io/name: rolloutd
spec:
  groups:
    # Here `namespace` is the daemon's own, which the scrape adds.
    - name: rolloutd-daemon
      rules:
        # One condition for both cases, so that a crash loop cannot keep resetting `for`.
        - alert: RolloutdNoLeader
          expr: absent(rolloutd_leader == 1)
          for: 3m
          labels:
            severity: critical
          annotations:
            summary: No rolloutd replica leads.
            description: rolloutd is down, is not scraped, or cannot take its Lease. Without a leader, no rollout starts, ends or times out.
            runbook: docs/alerts.md#rolloutdnoleader

        # A replica that two jobs scrape counts once.
        - alert: RolloutdMultipleLeaders
          expr: sum by (namespace) (max by (namespace, instance) (rolloutd_leader)) > 1
          for: 3m
          labels:
            severity: critical
          annotations:
            summary: More than one rolloutd replica leads.
            description: "{{ $value }} replicas claim to lead. They may be using different Leases."
            runbook: docs/alerts.md#rolloutdmultipleleaders

        # Such a replica may be restarted within minutes, so this looks back instead of waiting.
        - alert: RolloutdWatchStalled
          expr: max by (namespace, pod, instance) (max_over_time(rolloutd_watch_silence_seconds[10m])) > 120
          labels:
            severity: warning
          annotations:
            summary: A rolloutd replica stopped hearing from the API server.
            description: A watch of {{ or $labels.pod $labels.instance }} was silent for {{ $value | humanizeDuration }} within the last 10 minutes.
            runbook: docs/alerts.md#rolloutdwatchstalled

        - alert: RolloutdAPIUnreachable
          expr: max by (namespace) (rolloutd_oc_api_unreachable) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The API server cannot reach rolloutd's API for oc.
            description: "The CRDs serve v1, so most oc commands fail. For the cause run: kubectl -n {{ $labels.namespace }} describe service rolloutd-api"
            runbook: docs/alerts.md#rolloutdapiunreachable

        # A pass that keeps failing is tried at least once a minute.
        - alert: RolloutdReconcileErrors
          expr: sum by (namespace, controller) (increase(rolloutd_reconcile_errors_total[5m])) > 3
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: rolloutd's requests keep failing.
            description: Passes of the {{ $labels.controller }} controller have been failing for 10 minutes.
            runbook: docs/alerts.md#rolloutdreconcileerrors

        # Prometheus 3 stores the bound as "10.0". The 0.5 allows for the extrapolation in `increase`.
        - alert: RolloutdTimeoutsLate
          expr: |
            sum by (namespace) (increase(rolloutd_timeout_lateness_seconds_count[30m]))
              - sum by (namespace) (increase(rolloutd_timeout_lateness_seconds_bucket{le=~"10|10.0"}[30m]))
              > 0.5
          labels:
            severity: warning
          annotations:
            summary: rolloutd missed a deadline.
            description: Within the last 30 minutes, a rollout was timed out more than 10 seconds after its deadline.
            runbook: docs/alerts.md#rolloutdtimeoutslate

    # Here `namespace` and `name` are a config's. Only the leader exports these series, so each rule
    # drops the replica's labels and looks back two minutes, which carries an alert over a handover.
    - name: rolloutd-rollouts
      rules:
        # Five minutes of stall, and the two of looking back.
        - alert: RolloutdRolloutStalled
          expr: max by (namespace, name) (max_over_time(rolloutd_rollout_stalled[2m])) == 1
          for: 7m
          labels:
            severity: warning
          annotations:
            summary: A rollout is held up.
            description: "The rollout of {{ $labels.namespace }}/{{ $labels.name }} has been held up for over 5 minutes. For the cause run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdrolloutstalled

        - alert: RolloutdRolloutFailed
          expr: max by (namespace, name, reason) (max_over_time(rolloutd_rollout_failed[2m])) == 1
          labels:
            severity: warning
          annotations:
            summary: A config's newest rollout failed.
            description: "The newest rollout of {{ $labels.namespace }}/{{ $labels.name }} failed ({{ $labels.reason }}). For the cause run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdrolloutfailed

        - alert: RolloutdConfigDegraded
          expr: max by (namespace, name, fault) (max_over_time(rolloutd_config_state{state="Degraded"}[2m])) == 1
          labels:
            severity: warning
          annotations:
            summary: An application that was rolled out is not available.
            description: "{{ $labels.namespace }}/{{ $labels.name }} has too few available pods ({{ $labels.fault }}). For the cause run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdconfigdegraded

        - alert: RolloutdConfigRefused
          expr: max by (namespace, name) (max_over_time(rolloutd_config_held{reason=~"ReplicationControllerCreateError|ReplicaSetCreateError|PolicyNotReady|OrderBlocked"}[2m])) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A config's new revision cannot be created.
            description: "A change to {{ $labels.namespace }}/{{ $labels.name }} is not rolling out. For the cause run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdconfigrefused

        - alert: RolloutdNotGuarded
          expr: max by (namespace, name) (max_over_time(rolloutd_config_held{reason="NotGuarded"}[2m])) == 1
          labels:
            severity: warning
          annotations:
            summary: A Deployment names a policy, and is not guarded.
            description: "Kubernetes rolls {{ $labels.namespace }}/{{ $labels.name }} out with no steps and no rollback. For the cause run: rolloutd status deploy/{{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdnotguarded

        # The age is absent during a pause, and begins again at each step of a policy.
        - alert: RolloutdRolloutRunningLong
          expr: max by (namespace, name) (max_over_time(rolloutd_active_rollout_age_seconds[2m])) > 3600
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A rollout has been going for over an hour.
            description: "The rollout of {{ $labels.namespace }}/{{ $labels.name }}, or its current step, began {{ $value | humanizeDuration }} ago. To see what it waits for run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdrolloutrunninglong

        - alert: RolloutdApprovalOverdue
          expr: max by (namespace, name) (max_over_time(rolloutd_approval_wait_seconds[2m])) > 86400
          labels:
            severity: warning
          annotations:
            summary: A rollout has waited for approval for over a day.
            description: "The rollout of {{ $labels.namespace }}/{{ $labels.name }} has waited for approval for {{ $value | humanizeDuration }}. For its step and the command to go on run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdapprovaloverdue

        - alert: RolloutdGateHasNoData
          expr: max by (namespace, name, gate) (min_over_time(rolloutd_gate_no_data[2m])) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A gate cannot see the release that it guards.
            description: "The gate {{ $labels.gate }} of {{ $labels.namespace }}/{{ $labels.name }} has had no data for over 5 minutes. For the cause and the query run: rolloutd status {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdgatehasnodata

        - alert: RolloutdNotificationsFailing
          expr: max by (namespace, name) (max_over_time(rolloutd_notifications_undelivered[2m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A workload's notifications are not being delivered.
            description: "A receiver of {{ $labels.namespace }}/{{ $labels.name }} has been failing for over 15 minutes. For the cause run: rolloutd notify {{ $labels.name }} -n {{ $labels.namespace }}"
            runbook: docs/alerts.md#rolloutdnotificationsfailing
