# For `promtool test rules`. rules.yaml is the `spec` of deploy/monitoring/alerts.yaml.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a daemon that is not scraped at all has no leader
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: RolloutdNoLeader, eval_time: 2m, exp_alerts: []}
      - alertname: RolloutdNoLeader
        eval_time: 3m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No rolloutd replica leads.
              description: rolloutd is down, is not scraped, or cannot take its Lease. Without a leader, no rollout starts, ends or times out.
              runbook: docs/alerts.md#rolloutdnoleader

  - name: a standby that comes and goes is no leader
    interval: 1m
    input_series:
      - {series: 'rolloutd_leader{namespace="ops", instance="a"}', values: 1 0 stale 0 stale 0}
    alert_rule_test:
      - {alertname: RolloutdNoLeader, eval_time: 4m, exp_alerts: *no-leader}

  - name: handovers with a gap or an overlap are quiet
    interval: 1m
    input_series:
      - {series: 'rolloutd_leader{namespace="ops", instance="a"}', values: 1 1 1 0 0 0 0 1 1 1 1}
      - {series: 'rolloutd_leader{namespace="ops", instance="b"}', values: 0 0 0 0 1 1 1 1 0 0 0}
    alert_rule_test:
      - {alertname: RolloutdNoLeader, eval_time: 3m, exp_alerts: []}
      - {alertname: RolloutdNoLeader, eval_time: 10m, exp_alerts: []}
      - {alertname: RolloutdMultipleLeaders, eval_time: 7m, exp_alerts: []}
      - {alertname: RolloutdMultipleLeaders, eval_time: 10m, exp_alerts: []}

  - name: two leaders of one installation
    interval: 1m
    input_series:
      - {series: 'rolloutd_leader{namespace="ops", instance="a"}', values: 1x5}
      - {series: 'rolloutd_leader{namespace="ops", instance="b"}', values: 1x5}
    alert_rule_test:
      - alertname: RolloutdMultipleLeaders
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops}
            exp_annotations:
              summary: More than one rolloutd replica leads.
              description: 2 replicas claim to lead. They may be using different Leases.
              runbook: docs/alerts.md#rolloutdmultipleleaders

  - name: neither a second scrape nor a second installation is a second leader
    interval: 1m
    input_series:
      - {series: 'rolloutd_leader{namespace="ops", instance="a", job="rolloutd"}', values: 1x5}
      - {series: 'rolloutd_leader{namespace="ops", instance="a", job="pods"}', values: 1x5}
      - {series: 'rolloutd_leader{namespace="shop", instance="c", job="rolloutd"}', values: 1x5}
    alert_rule_test:
      - {alertname: RolloutdMultipleLeaders, eval_time: 5m, exp_alerts: []}

  - name: a stalled watch is reported past the restart, and one that reconnects is not
    interval: 1m
    input_series:
      - series: 'rolloutd_watch_silence_seconds{namespace="ops", pod="rolloutd-a", instance="a", feed="jobs"}'
        values: 5 65 125 185 5x15
      - series: 'rolloutd_watch_silence_seconds{namespace="ops", pod="rolloutd-b", instance="b", feed="jobs"}'
        values: 55 115 5x17
    alert_rule_test:
      - {alertname: RolloutdWatchStalled, eval_time: 1m, exp_alerts: []}
      - alertname: RolloutdWatchStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, pod: rolloutd-a, instance: a}
            exp_annotations:
              summary: A rolloutd replica stopped hearing from the API server.
              description: A watch of rolloutd-a was silent for 3m 5s within the last 10 minutes.
              runbook: docs/alerts.md#rolloutdwatchstalled
      - {alertname: RolloutdWatchStalled, eval_time: 14m, exp_alerts: []}

  - name: errors that go on are reported, and a burst or a restart is not
    interval: 1m
    input_series:
      - series: 'rolloutd_reconcile_errors_total{namespace="ops", instance="a", controller="rollout"}'
        values: 0+1x20
      - series: 'rolloutd_reconcile_errors_total{namespace="ops", instance="a", controller="config"}'
        values: 0 200x11 0x7
    alert_rule_test:
      - {alertname: RolloutdReconcileErrors, eval_time: 10m, exp_alerts: []}
      - alertname: RolloutdReconcileErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, controller: rollout}
            exp_annotations:
              summary: rolloutd's requests keep failing.
              description: Passes of the rollout controller have been failing for 10 minutes.
              runbook: docs/alerts.md#rolloutdreconcileerrors

  - name: a timeout on time, then a late one, under either spelling of the bound
    interval: 1m
    input_series:
      - {series: 'rolloutd_timeout_lateness_seconds_count{namespace="ops", instance="a"}', values: 0x4 1x4 2x35}
      - {series: 'rolloutd_timeout_lateness_seconds_bucket{namespace="ops", instance="a", le="10"}', values: 0x4 1x40}
      - {series: 'rolloutd_timeout_lateness_seconds_count{namespace="ops", instance="b"}', values: 0x4 1x40}
      - {series: 'rolloutd_timeout_lateness_seconds_bucket{namespace="ops", instance="b", le="10.0"}', values: 0x4 1x40}
    alert_rule_test:
      - {alertname: RolloutdTimeoutsLate, eval_time: 9m, exp_alerts: []}
      - alertname: RolloutdTimeoutsLate
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops}
            exp_annotations:
              summary: rolloutd missed a deadline.
              description: Within the last 30 minutes, a rollout was timed out more than 10 seconds after its deadline.
              runbook: docs/alerts.md#rolloutdtimeoutslate
      - {alertname: RolloutdTimeoutsLate, eval_time: 41m, exp_alerts: []}

  - name: a stall is timed across a handover, and a short one is not reported
    interval: 1m
    input_series:
      - {series: 'rolloutd_rollout_stalled{namespace="shop", name="web", instance="a"}', values: 1 1 1 stale}
      - {series: 'rolloutd_rollout_stalled{namespace="shop", name="web", instance="b"}', values: _ _ _ _ 1x5 stale}
      - {series: 'rolloutd_rollout_stalled{namespace="shop", name="api", instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: RolloutdRolloutStalled, eval_time: 6m, exp_alerts: []}
      - alertname: RolloutdRolloutStalled
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A rollout is held up.
              description: "The rollout of shop/web has been held up for over 5 minutes. For the cause run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdrolloutstalled
      - {alertname: RolloutdRolloutStalled, eval_time: 12m, exp_alerts: []}

  - name: a failure is one alert across a handover, until the next rollout
    interval: 1m
    input_series:
      - series: 'rolloutd_rollout_failed{namespace="shop", name="web", reason="hook_failed", instance="a"}'
        values: _ 1 1 stale
      - series: 'rolloutd_rollout_failed{namespace="shop", name="web", reason="hook_failed", instance="b"}'
        values: _ _ _ _ 1 1 stale
    alert_rule_test:
      - {alertname: RolloutdRolloutFailed, eval_time: 0m, exp_alerts: []}
      - alertname: RolloutdRolloutFailed
        eval_time: 3m
        exp_alerts: &failed
          - exp_labels: {severity: warning, namespace: shop, name: web, reason: hook_failed}
            exp_annotations:
              summary: A config's newest rollout failed.
              description: "The newest rollout of shop/web failed (hook_failed). For the cause run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdrolloutfailed
      - {alertname: RolloutdRolloutFailed, eval_time: 4m, exp_alerts: *failed}
      - {alertname: RolloutdRolloutFailed, eval_time: 8m, exp_alerts: []}

  - name: a degraded config is reported with its fault until it recovers, and one that is starting is not
    interval: 1m
    input_series:
      - series: 'rolloutd_config_state{namespace="shop", name="web", state="Degraded", fault="exit/main/42", instance="a"}'
        values: _ 1 1 stale
      - series: 'rolloutd_config_state{namespace="shop", name="api", state="Progressing", instance="a"}'
        values: 1+0x10
    alert_rule_test:
      - {alertname: RolloutdConfigDegraded, eval_time: 0m, exp_alerts: []}
      - alertname: RolloutdConfigDegraded
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web, fault: exit/main/42}
            exp_annotations:
              summary: An application that was rolled out is not available.
              description: "shop/web has too few available pods (exit/main/42). For the cause run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdconfigdegraded
      - {alertname: RolloutdConfigDegraded, eval_time: 6m, exp_alerts: []}

  - name: a config whose revision is refused is reported, and a paused one is not
    interval: 1m
    input_series:
      - series: 'rolloutd_config_held{namespace="shop", name="web", reason="ReplicationControllerCreateError", instance="a"}'
        values: 1+0x10
      - series: 'rolloutd_config_held{namespace="shop", name="api", reason="DeploymentConfigPaused", instance="a"}'
        values: 1+0x10
    alert_rule_test:
      - {alertname: RolloutdConfigRefused, eval_time: 4m, exp_alerts: []}
      - alertname: RolloutdConfigRefused
        eval_time: 6m
        exp_alerts: &refused
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A config's new revision cannot be created.
              description: "A change to shop/web is not rolling out. For the cause run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdconfigrefused

  - name: a config that its policy holds back is reported, and one whose policy comes a little late is not
    interval: 1m
    input_series:
      - series: 'rolloutd_config_held{namespace="shop", name="web", reason="PolicyNotReady", instance="a"}'
        values: 1x7 stale
      - series: 'rolloutd_config_held{namespace="shop", name="api", reason="PolicyNotReady", instance="a"}'
        values: 1 1 stale
    alert_rule_test:
      - {alertname: RolloutdConfigRefused, eval_time: 4m, exp_alerts: []}
      - {alertname: RolloutdConfigRefused, eval_time: 5m, exp_alerts: *refused}
      - {alertname: RolloutdConfigRefused, eval_time: 10m, exp_alerts: []}

  - name: a Deployment that is not guarded is reported at once
    interval: 1m
    input_series:
      - series: 'rolloutd_config_held{namespace="shop", name="web", reason="NotGuarded", instance="a"}'
        values: 1 1 stale
    alert_rule_test:
      - alertname: RolloutdNotGuarded
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A Deployment names a policy, and is not guarded.
              description: "Kubernetes rolls shop/web out with no steps and no rollback. For the cause run: rolloutd status deploy/web -n shop"
              runbook: docs/alerts.md#rolloutdnotguarded
      - {alertname: RolloutdNotGuarded, eval_time: 5m, exp_alerts: []}

  - name: an approval is overdue after a day, across a handover, until it is given
    interval: 1m
    input_series:
      - series: 'rolloutd_approval_wait_seconds{namespace="shop", name="web", instance="a"}'
        values: 86280+60x3 stale
      - series: 'rolloutd_approval_wait_seconds{namespace="shop", name="web", instance="b"}'
        values: _ _ _ _ _ 86580 stale
      - series: 'rolloutd_approval_wait_seconds{namespace="shop", name="api", instance="a"}'
        values: 3600+60x3 stale
    alert_rule_test:
      - {alertname: RolloutdApprovalOverdue, eval_time: 2m, exp_alerts: []}
      - alertname: RolloutdApprovalOverdue
        eval_time: 3m
        exp_alerts: &overdue
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A rollout has waited for approval for over a day.
              description: "The rollout of shop/web has waited for approval for 1d 0h 1m 0s. For its step and the command to go on run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdapprovaloverdue
      - {alertname: RolloutdApprovalOverdue, eval_time: 4m, exp_alerts: *overdue}
      - {alertname: RolloutdApprovalOverdue, eval_time: 8m, exp_alerts: []}

  - name: a gate without data is reported across a handover, and one whose data comes and goes is not
    interval: 1m
    input_series:
      - series: 'rolloutd_gate_no_data{namespace="shop", name="web", gate="errors", instance="a"}'
        values: 1x2 stale
      - series: 'rolloutd_gate_no_data{namespace="shop", name="web", gate="errors", instance="b"}'
        values: _ _ _ _ 1 1 1 0x5
      - series: 'rolloutd_gate_no_data{namespace="shop", name="api", gate="errors", instance="a"}'
        values: 1 1 0 1 1 1 0 1 1 0
    alert_rule_test:
      - {alertname: RolloutdGateHasNoData, eval_time: 4m, exp_alerts: []}
      - alertname: RolloutdGateHasNoData
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web, gate: errors}
            exp_annotations:
              summary: A gate cannot see the release that it guards.
              description: "The gate errors of shop/web has had no data for over 5 minutes. For the cause and the query run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdgatehasnodata
      - {alertname: RolloutdGateHasNoData, eval_time: 7m, exp_alerts: []}

  - name: three hours in a pause raise no alert, nor do the steps around it
    interval: 1m
    input_series:
      - {series: 'rolloutd_leader{namespace="ops", instance="a"}', values: 1x200}
      - series: 'rolloutd_active_rollout_age_seconds{namespace="shop", name="web", phase="Running", instance="a"}'
        values: 0 60 stale _x179 0+60x18
      - series: 'rolloutd_approval_wait_seconds{namespace="shop", name="web", instance="a"}'
        values: _ _ 0+60x179 stale
      - series: 'rolloutd_config_state{namespace="shop", name="web", state="Paused", instance="a"}'
        values: _ _ 1x179 stale
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[200m])', eval_time: 200m, exp_samples: []}

  - name: a rollout of over an hour is reported, and one that ends in time is not
    interval: 1m
    input_series:
      - series: 'rolloutd_active_rollout_age_seconds{namespace="shop", name="web", phase="Running", instance="a"}'
        values: 0+60x70
      - series: 'rolloutd_active_rollout_age_seconds{namespace="shop", name="api", phase="Running", instance="a"}'
        values: 0+60x59 stale
    alert_rule_test:
      - {alertname: RolloutdRolloutRunningLong, eval_time: 60m, exp_alerts: []}
      - alertname: RolloutdRolloutRunningLong
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A rollout has been going for over an hour.
              description: "The rollout of shop/web, or its current step, began 1h 6m 0s ago. To see what it waits for run: rolloutd status web -n shop"
              runbook: docs/alerts.md#rolloutdrolloutrunninglong

  - name: an API that stays unreachable is reported until it is reached
    interval: 1m
    input_series:
      - {series: 'rolloutd_oc_api_unreachable{namespace="ops", instance="a"}', values: 1 1 1 1 1 1 1 0}
      - {series: 'rolloutd_oc_api_unreachable{namespace="ops", instance="b"}', values: 0x7}
    alert_rule_test:
      - {alertname: RolloutdAPIUnreachable, eval_time: 4m, exp_alerts: []}
      - alertname: RolloutdAPIUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops}
            exp_annotations:
              summary: The API server cannot reach rolloutd's API for oc.
              description: "The CRDs serve v1, so most oc commands fail. For the cause run: kubectl -n ops describe service rolloutd-api"
              runbook: docs/alerts.md#rolloutdapiunreachable
      - {alertname: RolloutdAPIUnreachable, eval_time: 7m, exp_alerts: []}

  - name: a receiver that keeps failing is reported, and one that soon recovers is not
    interval: 1m
    input_series:
      - series: 'rolloutd_notifications_undelivered{namespace="shop", name="web", instance="a"}'
        values: 2x17 stale
      - series: 'rolloutd_notifications_undelivered{namespace="shop", name="api", instance="a"}'
        values: 1x5 stale
    alert_rule_test:
      - {alertname: RolloutdNotificationsFailing, eval_time: 14m, exp_alerts: []}
      - alertname: RolloutdNotificationsFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, name: web}
            exp_annotations:
              summary: A workload's notifications are not being delivered.
              description: "A receiver of shop/web has been failing for over 15 minutes. For the cause run: rolloutd notify web -n shop"
              runbook: docs/alerts.md#rolloutdnotificationsfailing
      - {alertname: RolloutdNotificationsFailing, eval_time: 22m, exp_alerts: []}
