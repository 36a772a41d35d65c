groups:
  # The alerts and the dashboard share these. A share of nothing is absent and not NaN, which
  # would spoil a week of averages.
  - name: hometown-shares
    rules:
      - record: hometown:accuracy:ratio
        expr: >-
          sum(hometown_audited_users{state="right"})
          / (sum(hometown_audited_users{state="answered"}) > 0)
      - record: hometown:confidence:mean
        expr: >-
          sum(hometown_audited_confidence) / (sum(hometown_audited_users{state="answered"}) > 0)
      - record: hometown:coverage:ratio
        expr: >-
          sum(hometown_audited_users{state="answered"})
          / (sum(hometown_audited_users{state="all"}) > 0)
      - record: hometown:unknown_words:ratio
        expr: >-
          sum(rate(hometown_words_total{known="false"}[30m]))
          / (sum(rate(hometown_words_total[30m])) > 0)
      - record: hometown:model_age:seconds
        # The gauge is 0 until a role has loaded its model.
        expr: time() - min(hometown_model_fitted_timestamp_seconds != 0)

  - name: hometown-service
    rules:
      - alert: HometownStageDown
        expr: >-
          sum by (stage) (hometown_partitions) == 0
          or absent(hometown_partitions{stage="bucketer"})
          or absent(hometown_partitions{stage="windows"})
          or absent(hometown_partitions{stage="incidents"})
          or absent(hometown_partitions{stage="periods"})
          or absent(hometown_partitions{stage="shards"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nothing runs the {{ $labels.stage }} stage. Read its role's last log line.
      - alert: HometownIncident
        expr: sum(hometown_active_incidents) > 0
        labels: {severity: info}
        annotations:
          summary: Something is happening in a place. Run `hometown incidents --since 6h`.
      - alert: HometownWaiting
        expr: max by (stage, on) (hometown_waiting) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} stage is waiting on {{ $labels.on }}.
      - alert: HometownFallingBehind
        expr: >-
          sum by (stage) (hometown_consumer_lag_messages) > 1000
          and sum by (stage) (deriv(hometown_consumer_lag_messages[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage's backlog keeps growing. Add a copy of its role.
      # A replayed archive is far behind the clock too, but it gains on it.
      - alert: HometownEventTimeStalled
        expr: >-
          max by (stage) (hometown_watermark_delay_seconds) > 1800
          and max by (stage) (deriv(hometown_watermark_delay_seconds[10m])) > 0.9
          and on () sum(rate(hometown_posts_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Posts arrive, but the {{ $labels.stage }} stage's watermark stands still.
      - alert: HometownDeadLetters
        expr: >-
          sum(rate(hometown_posts_total{outcome="dead"}[10m]))
          / sum(rate(hometown_posts_total[10m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of messages are unreadable. The dead-letter topic says why.
      - alert: HometownWrongClock
        expr: >-
          sum by (clock) (rate(hometown_misdated_posts_total{clock!="behind"}[10m]))
          / scalar(sum(rate(hometown_posts_total[10m]))) > 0.01
        labels: {severity: warning}
        annotations:
          summary: Over 1% of posts have a time that is {{ $labels.clock }}. Check the producers.
      # An archive is behind the clock too, but it ends.
      - alert: HometownPostsBehindClock
        expr: >-
          sum(rate(hometown_misdated_posts_total{clock="behind"}[10m]))
          / sum(rate(hometown_posts_total[10m])) > 0.1
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: Over 10% of posts are half an hour old when they come. Check the time zones.
      - alert: HometownWindowRefused
        expr: sum(increase(hometown_refused_windows_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A window was too large to search for events.

  # Drift is measured against the week that ended six hours ago. The audited users are a sample,
  # so nothing is read into fewer than 200 of them.
  - name: hometown-quality
    rules:
      - alert: HometownAccuracyFell
        expr: >-
          avg_over_time(hometown:accuracy:ratio[7d] offset 6h) - hometown:accuracy:ratio > 0.1
          and sum(hometown_audited_users{state="answered"}) >= 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Accuracy is over 10 points below last week's. Refit, or roll the model back.
      - alert: HometownMiscalibrated
        expr: >-
          abs(hometown:confidence:mean - hometown:accuracy:ratio) > 0.1
          and sum(hometown_audited_users{state="answered"}) >= 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Confidence and accuracy are over 10 points apart. Refit on recent posts.
      - alert: HometownCoverageFell
        expr: >-
          avg_over_time(hometown:coverage:ratio[7d] offset 6h) - hometown:coverage:ratio > 0.1
          and sum(hometown_audited_users{state="all"}) >= 200
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The share of users with an answer is over 10 points below last week's.
      - alert: HometownUnknownWordsRose
        expr: >-
          hometown:unknown_words:ratio
          - avg_over_time(hometown:unknown_words:ratio[7d] offset 6h) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Unknown words are over 10 points above last week's. The stream has changed.
      - alert: HometownLatePosts
        expr: >-
          sum(rate(hometown_late_posts_total{bucket="window"}[30m]))
          / sum(rate(hometown_posts_total[30m])) > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of posts miss their window. Check the producers, or allow more lateness.
      - alert: HometownModelOld
        expr: hometown:model_age:seconds > 90 * 86400
        labels: {severity: info}
        annotations:
          summary: The model is over 90 days old. Refit it.
      - alert: HometownModelsMixed
        expr: count(count by (version) (hometown_model_info == 1)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Copies run different models. Finish the rollout, or roll it back.
