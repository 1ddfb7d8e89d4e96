# The panels of the Grafana dashboard. Each query is under its legend, and INSTANCE selects this release's series.
panels:
  - title: Deletes in the last hour
    queries:
      "{{rule}}": sum by (rule) (increase(tend_actions_total{INSTANCE,action=~"delete|evict",result="success"}[1h]))
  - title: Changes
    unit: ops
    queries:
      "{{action}} {{result}}": sum by (action, result) (rate(tend_actions_total{INSTANCE}[$__rate_interval]))
  - title: Matching objects
    queries:
      "{{rule}}": max by (rule) (tend_rule_matches{INSTANCE})
  - title: Rules by state
    queries:
      "{{state}}": sum by (state) (tend_rule_state{INSTANCE})
      rules paused: sum(tend_paused{INSTANCE})
  - title: Failing objects
    queries:
      "{{rule}}": max by (rule) (tend_rule_failing_objects{INSTANCE})
  - title: Stuck cleanups
    queries:
      "{{rule}}": max by (rule) (tend_rule_stuck_cleanups{INSTANCE})
  - title: Lateness of deletes, 99th percentile
    unit: s
    queries:
      "{{rule}}": histogram_quantile(0.99, sum by (rule, le) (rate(tend_action_lateness_seconds_bucket{INSTANCE}[$__rate_interval])))
  - title: Archive
    unit: bytes
    queries:
      used: max(tend_archive_bytes{INSTANCE})
      budget: max(tend_archive_budget_bytes{INSTANCE})
  - title: Retained volumes
    unit: bytes
    queries:
      capacity: max(tend_retained_volume_bytes{INSTANCE})
  - title: Health
    queries:
      leaders: sum(tend_leader{INSTANCE})
      rules valid: min(tend_rules_valid{INSTANCE})
      warnings: max(tend_warnings{INSTANCE})
  - title: Objects waiting for a worker
    queries:
      queued: max(workqueue_depth{INSTANCE})
  - title: Requests to the API server
    unit: reqps
    queries:
      "{{code}}": sum by (code) (rate(rest_client_requests_total{INSTANCE}[$__rate_interval]))
  - title: Memory
    unit: bytes
    queries:
      "{{pod}}": process_resident_memory_bytes{INSTANCE}
