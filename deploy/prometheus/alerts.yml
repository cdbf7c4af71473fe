# Test with `promtool test rules alerts.test.yml`.
# Replicas report the same accounts, so rules about accounts drop the `instance` label.
groups:
  - name: brama-gateway
    rules:
      - alert: BramaDown
        expr: up{job="brama"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
          recovery: Check that the gateway runs and that Prometheus has its admin token.

      - alert: BramaLedgerFailing
        expr: brama_ledger_failing > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot write its ledger."
          recovery: Check the database and the free disk space.

      - alert: BramaGrantUnsaved
        expr: brama_unsaved_grants > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} holds a refreshed grant that it cannot store."
          recovery: Repair the vault or the ledger first. A restart would lose the grant.

      # Refusals that a caller causes or that its key imposes are in neither sum.
      - alert: BramaRequestsFailing
        expr: |
          sum by (job) (rate(brama_requests_total{result=~"provider_.+|dependency_.+|subscription_(unavailable|reauthorization_required)|credential_unauthorized|gateway_overloaded|internal_error"}[10m]))
          /
          sum by (job) (rate(brama_requests_total{result=~"served|provider_.+|dependency_.+|subscription_(unavailable|reauthorization_required)|credential_unauthorized|gateway_overloaded|internal_error"}[10m]))
          > 0.05
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of valid requests are refused."
          recovery: Open the recent refusals in /console, or run `brama explain REQUEST_ID`.

      # A counter that is new has no earlier sample to rise from, hence the second half.
      - alert: BramaBudgetExhausted
        expr: |
          sum by (job, client) (
            increase(brama_requests_total{result="budget_exhausted"}[15m]) > 0
            or
            brama_requests_total{result="budget_exhausted"} unless brama_requests_total offset 15m
          )
        labels:
          severity: warning
        annotations:
          summary: "The client {{ $labels.client }} has spent its token budget."
          recovery: See `brama keys list`, then raise the budget or wait for its period to end.

  - name: brama-accounts
    rules:
      - alert: BramaPoolEmpty
        expr: max by (job, provider) (brama_accounts_ready) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No account of {{ $labels.provider }} can serve."
          recovery: Run `brama accounts list` to see who must act and when each account returns.

      - alert: BramaAccountNeedsPerson
        expr: max by (job, provider, account) (brama_account_needs_person) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The account {{ $labels.account }} of {{ $labels.provider }} needs a person."
          recovery: Run `brama accounts list` for the reason.

      # One failure shows until a request probes the account, so its calls must also go on failing.
      - alert: BramaAccountDegraded
        expr: |
          max by (job, provider, account) (brama_account_state{state="degraded"}) > 0
          and
          sum by (job, provider, account) (increase(brama_provider_calls_total{outcome!="served"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The account {{ $labels.account }} of {{ $labels.provider }} keeps failing."
          recovery: Run `brama accounts list` for the cause.

      - alert: BramaAccountQuarantined
        expr: max by (job, provider, account) (brama_account_state{state="quarantined"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The account {{ $labels.account }} of {{ $labels.provider }} is quarantined."
          recovery: Read the gateway's log for the crashes that led to it.

      # One full account is what a pool is for, so this waits until the emptiest one is nearly
      # full. Accounts that report no window are not counted.
      - alert: BramaPoolNearlySpent
        expr: |
          min by (job, provider) (
            max by (job, provider, account) (brama_window_used_ratio)
            and on (job, provider, account)
            brama_account_state{state=~"ready|partly_blocked|degraded"}
          ) > 0.9
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Each usable plan of {{ $labels.provider }} has used over 90% of a window."
          recovery: See the resets with `brama accounts usage`, and add an account if they are too late.
