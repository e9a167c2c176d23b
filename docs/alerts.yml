# Prometheus rules for Batonflow. Every process reports the same gauges, so each rule takes their maximum.
groups:
  - name: batonflow
    rules:
      # The other rules read what a process reports, and so fall silent with the last one.
      - alert: BatonflowDown
        expr: absent(batonflow_database_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Batonflow process answers Prometheus.
          description: Check that one runs, and that the scrape target is its monitoring port.

      - alert: BatonflowDatabaseUnreachable
        expr: batonflow_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read Batonflow's database."
          description: Run `batonflow doctor` there.

      - alert: BatonflowOverloaded
        expr: increase(batonflow_overloaded_calls_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is refusing calls, since too many are under way."
          description: The database is slow or away, or a caller makes too many calls at once.

      - alert: BatonflowWorkerInTrouble
        expr: increase(batonflow_fallbacks_total{kind=~"disk_full|job_stuck|run_isolated|attempt_tried_alone"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.kind }}."
          description: A disk is full, a job is stuck, or some code keeps stopping its worker. The log names it.

      - alert: BatonflowTaskUnreachable
        expr: sum by (job) (increase(batonflow_task_unreachable_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A task may reach no one who can finish it.
          description: The log names the task and the role or person. Correct the directory, or reassign the task.

      - alert: BatonflowRunsLagging
        expr: max by (job) (batonflow_runs_lag_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A run has waited {{ $value | humanizeDuration }} for a worker.
          description: Workers are down, too few, or lack the run's workflow. Run `batonflow doctor`.

      - alert: BatonflowOutboxLagging
        expr: max by (job) (batonflow_outbox_lag_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A due outbox entry has waited {{ $value | humanizeDuration }} for a worker.
          description: No worker has its operation, or its concurrency limit is too low.

      - alert: BatonflowOutboxBacklogged
        expr: max by (job) (batonflow_outbox_oldest_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An outbox entry has been undelivered for {{ $value | humanizeDuration }}.
          description: A service, a mail server or an event sink keeps failing. The log names its target.

      - alert: BatonflowRunsStalled
        expr: max by (job) (batonflow_runs_open{status="stalled"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} runs are stalled."
          description: The log names each, and its error says what to do. Fix the cause, then retry them.

      - alert: BatonflowRunsUnserved
        expr: max by (job) (batonflow_runs_unserved) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No live worker can execute {{ $value }} open runs.
          description: Deploy the workflow versions that `batonflow check` names.

      - alert: BatonflowDeadLetters
        expr: max by (job) (batonflow_dead_letters) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} outbox entries have run out of attempts."
          description: Retry or discard them in the console, or with `batonflow outbox`.

      - alert: BatonflowScheduleTimesDropped
        expr: sum by (job, reason) (increase(batonflow_schedule_times_dropped_total{reason!="paused"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Times of schedules were {{ $labels.reason }}, and started no run.
          description: The log names each schedule and its times. Start the runs that you still need.

      - alert: BatonflowSchedulesQueued
        expr: max by (job) (batonflow_schedules_queued_seconds) > 86400
        labels: { severity: warning }
        annotations:
          summary: A schedule has waited {{ $value | humanizeDuration }} for its last run to end.
          description: The console's Schedules screen marks it. End that run, or set the overlap to `allow`.

      - alert: BatonflowTasksUntakeable
        expr: max by (job) (batonflow_tasks_untakeable) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Too few people are left to decide {{ $value }} tasks.
          description: The log names them. Reassign them, or give someone the role.

      - alert: BatonflowTasksNearingSla
        expr: max by (job) (batonflow_tasks_due_soon) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $value }} tasks will soon be overdue."
          description: Their people have been notified. In the inbox, sort all tasks by due date.

      - alert: BatonflowSlaComplianceLow
        expr: |
          sum by (job, task_type) (increase(batonflow_task_sla_total{result="missed"}[1d]))
            / (sum by (job, task_type) (increase(batonflow_task_sla_total[1d])) >= 10) > 0.1
        labels: { severity: info }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the day's {{ $labels.task_type }} tasks missed their due date."
          description: The console's Insight screen shows where they wait.
