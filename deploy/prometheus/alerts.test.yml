rule_files:
  - alerts.yml

evaluation_interval: 1m

tests:
  - name: a short gap is borne, and a lasting fault of the process is not
    interval: 1m
    input_series:
      - series: 'up{job="brama", instance="one"}'
        values: 1 0 1 0x5
      - series: 'brama_ledger_failing{job="brama", instance="one"}'
        values: 0 1 0 1x5
      - series: 'brama_unsaved_grants{job="brama", instance="one"}'
        values: 0 1 0 1x5
    alert_rule_test:
      - eval_time: 4m
        alertname: BramaDown
        exp_alerts: []
      - eval_time: 5m
        alertname: BramaDown
        exp_alerts:
          - exp_labels: { severity: critical, job: brama, instance: one }
            exp_annotations:
              summary: one cannot be scraped.
              recovery: Check that the gateway runs and that Prometheus has its admin token.
      - eval_time: 4m
        alertname: BramaLedgerFailing
        exp_alerts: []
      - eval_time: 5m
        alertname: BramaLedgerFailing
        exp_alerts:
          - exp_labels: { severity: critical, job: brama, instance: one }
            exp_annotations:
              summary: one cannot write its ledger.
              recovery: Check the database and the free disk space.
      - eval_time: 4m
        alertname: BramaGrantUnsaved
        exp_alerts: []
      - eval_time: 5m
        alertname: BramaGrantUnsaved
        exp_alerts:
          - exp_labels: { severity: critical, job: brama, instance: one }
            exp_annotations:
              summary: one holds a refreshed grant that it cannot store.
              recovery: Repair the vault or the ledger first. A restart would lose the grant.

  - name: a flood of bad requests does not hide failing ones
    interval: 1m
    input_series:
      - series: 'brama_requests_total{job="brama", client="ci", result="served"}'
        values: 0+90x30
      - series: 'brama_requests_total{job="brama", client="ci", result="subscription_unavailable"}'
        values: 0+10x30
      - series: 'brama_requests_total{job="brama", client="ci", result="invalid_request"}'
        values: 0+5000x30
    alert_rule_test:
      - eval_time: 5m
        alertname: BramaRequestsFailing
        exp_alerts: []
      - eval_time: 25m
        alertname: BramaRequestsFailing
        exp_alerts:
          - exp_labels: { severity: critical, job: brama }
            exp_annotations:
              summary: 10% of valid requests are refused.
              recovery: Open the recent refusals in /console, or run `brama explain REQUEST_ID`.

  - name: callers' own mistakes and a few failures raise nothing
    interval: 1m
    input_series:
      - series: 'brama_requests_total{job="brama", client="ci", result="served"}'
        values: 0+99x30
      - series: 'brama_requests_total{job="brama", client="ci", result="dependency_unavailable"}'
        values: 0+1x30
      - series: 'brama_requests_total{job="brama", client="ci", result="client_rate_limited"}'
        values: 0+500x30
    alert_rule_test:
      - eval_time: 25m
        alertname: BramaRequestsFailing
        exp_alerts: []

  - name: the first refusal for a budget fires, the alert ends, and the next one fires again
    interval: 1m
    input_series:
      - series: 'brama_requests_total{job="brama", client="app", result="budget_exhausted"}'
        values: _x5 1x24 2x5
    alert_rule_test:
      - eval_time: 4m
        alertname: BramaBudgetExhausted
        exp_alerts: []
      - eval_time: 6m
        alertname: BramaBudgetExhausted
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, client: app }
            exp_annotations:
              summary: The client app has spent its token budget.
              recovery: See `brama keys list`, then raise the budget or wait for its period to end.
      - eval_time: 25m
        alertname: BramaBudgetExhausted
        exp_alerts: []
      - eval_time: 32m
        alertname: BramaBudgetExhausted
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, client: app }
            exp_annotations:
              summary: The client app has spent its token budget.
              recovery: See `brama keys list`, then raise the budget or wait for its period to end.

  - name: two replicas raise one alert for an empty pool
    interval: 1m
    input_series:
      - series: 'brama_accounts_ready{job="brama", instance="one", provider="main"}'
        values: 1 0x10
      - series: 'brama_accounts_ready{job="brama", instance="two", provider="main"}'
        values: 1 0x10
      - series: 'brama_accounts_ready{job="brama", instance="one", provider="spare"}'
        values: 1x11
    alert_rule_test:
      - eval_time: 5m
        alertname: BramaPoolEmpty
        exp_alerts: []
      - eval_time: 6m
        alertname: BramaPoolEmpty
        exp_alerts:
          - exp_labels: { severity: critical, job: brama, provider: main }
            exp_annotations:
              summary: No account of main can serve.
              recovery: Run `brama accounts list` to see who must act and when each account returns.

  - name: only the account in trouble is named, until it recovers
    interval: 1m
    input_series:
      - series: 'brama_account_needs_person{job="brama", provider="main", account="a"}'
        values: 1x4 0x2
      - series: 'brama_account_needs_person{job="brama", provider="main", account="b"}'
        values: 0x7
      - series: 'brama_account_state{job="brama", provider="main", account="b", state="ready"}'
        values: 1x7
      - series: 'brama_account_state{job="brama", provider="main", account="c", state="quarantined"}'
        values: 1x7
    alert_rule_test:
      - eval_time: 3m
        alertname: BramaAccountNeedsPerson
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, provider: main, account: a }
            exp_annotations:
              summary: The account a of main needs a person.
              recovery: Run `brama accounts list` for the reason.
      - eval_time: 6m
        alertname: BramaAccountNeedsPerson
        exp_alerts: []
      - eval_time: 3m
        alertname: BramaAccountQuarantined
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, provider: main, account: c }
            exp_annotations:
              summary: The account c of main is quarantined.
              recovery: Read the gateway's log for the crashes that led to it.

  - name: a degraded account alerts only while its calls go on failing
    interval: 1m
    input_series:
      - series: 'brama_account_state{job="brama", provider="main", account="a", state="degraded"}'
        values: 1x20
      - series: 'brama_account_state{job="brama", provider="main", account="b", state="degraded"}'
        values: 1x20
      - series: 'brama_provider_calls_total{job="brama", provider="main", account="a", outcome="dependency_unavailable"}'
        values: 1+1x20
      - series: 'brama_provider_calls_total{job="brama", provider="main", account="b", outcome="dependency_unavailable"}'
        values: 0 1x19
    alert_rule_test:
      - eval_time: 12m
        alertname: BramaAccountDegraded
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, provider: main, account: a }
            exp_annotations:
              summary: The account a of main keeps failing.
              recovery: Run `brama accounts list` for the cause.

  - name: a pool is nearly spent once its last usable plan is
    interval: 1m
    input_series:
      - series: 'brama_window_used_ratio{job="brama", provider="main", account="a", window="5h"}'
        values: 0.1x40
      - series: 'brama_window_used_ratio{job="brama", provider="main", account="a", window="7d"}'
        values: 0.95x40
      - series: 'brama_window_used_ratio{job="brama", provider="main", account="b", window="5h"}'
        values: 0.5x19 0.92x20
      - series: 'brama_window_used_ratio{job="brama", provider="main", account="c", window="5h"}'
        values: 0x40
      - series: 'brama_account_state{job="brama", provider="main", account="a", state="ready"}'
        values: 1x40
      - series: 'brama_account_state{job="brama", provider="main", account="b", state="ready"}'
        values: 1x40
      - series: 'brama_account_state{job="brama", provider="main", account="c", state="retired"}'
        values: 1x40
    alert_rule_test:
      - eval_time: 19m
        alertname: BramaPoolNearlySpent
        exp_alerts: []
      - eval_time: 31m
        alertname: BramaPoolNearlySpent
        exp_alerts:
          - exp_labels: { severity: warning, job: brama, provider: main }
            exp_annotations:
              summary: Each usable plan of main has used over 90% of a window.
              recovery: See the resets with `brama accounts usage`, and add an account if they are too late.
