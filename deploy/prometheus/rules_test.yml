# promtool test rules deploy/prometheus/rules_test.yml
rule_files:
  - rules.yml
evaluation_interval: 1m

tests:
  - name: A stage disappears
    interval: 1m
    input_series:
      - series: hometown_partitions{stage="bucketer"}
        values: 4x30
      - series: hometown_partitions{stage="windows"}
        values: 4x10
      - series: hometown_partitions{stage="incidents"}
        values: 1x30
      - series: hometown_partitions{stage="periods"}
        values: 4x30
      - series: hometown_partitions{stage="shards"}
        values: 4x30
      - series: hometown_partitions{stage="periods", instance="spare"}
        values: 0x30
    alert_rule_test:
      - {alertname: HometownStageDown, eval_time: 10m, exp_alerts: []}
      - alertname: HometownStageDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, stage: windows}
            exp_annotations:
              summary: Nothing runs the windows stage. Read its role's last log line.

  - name: An incident opens and ends
    interval: 1m
    input_series:
      - series: hometown_active_incidents{status="provisional"}
        values: 0 1 1 0x8
      - series: hometown_active_incidents{status="open"}
        values: 0 0 0 1 1 0x6
    alert_rule_test:
      - alertname: HometownIncident
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Something is happening in a place. Run `hometown incidents --since 6h`.
      - {alertname: HometownIncident, eval_time: 8m, exp_alerts: []}

  - name: Redis is away briefly, then for long
    interval: 1m
    input_series:
      - series: hometown_waiting{stage="shards", on="redis"}
        values: 1 1 0x8 1x20
    alert_rule_test:
      - {alertname: HometownWaiting, eval_time: 6m, exp_alerts: []}
      - alertname: HometownWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, stage: shards, "on": redis}
            exp_annotations:
              summary: The shards stage is waiting on redis.

  - name: One producer writes local time east of Greenwich, and another west of it
    interval: 1m
    input_series:
      - series: hometown_posts_total{outcome="applied"}
        values: 0+1000x200
      - series: hometown_misdated_posts_total{clock="ahead"}
        values: 0x20 0+300x179
      - series: hometown_misdated_posts_total{clock="behind"}
        values: 0+300x200
    alert_rule_test:
      - {alertname: HometownWrongClock, eval_time: 20m, exp_alerts: []}
      - {alertname: HometownPostsBehindClock, eval_time: 100m, exp_alerts: []}
      - alertname: HometownWrongClock
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, clock: ahead}
            exp_annotations:
              summary: Over 1% of posts have a time that is ahead. Check the producers.
      - alertname: HometownPostsBehindClock
        eval_time: 195m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 10% of posts are half an hour old when they come. Check the time zones.

  - name: One backlog grows while another is worked off
    interval: 1m
    input_series:
      - series: hometown_consumer_lag_messages{stage="bucketer"}
        values: 900000-1000x60
      - series: hometown_consumer_lag_messages{stage="shards"}
        values: 0+100x60
    alert_rule_test:
      - {alertname: HometownFallingBehind, eval_time: 30m, exp_alerts: []}
      - alertname: HometownFallingBehind
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, stage: shards}
            exp_annotations:
              summary: The shards stage's backlog keeps growing. Add a copy of its role.

  - name: A watermark stands still while another catches up, and then the stream ends
    interval: 1m
    input_series:
      - series: hometown_watermark_delay_seconds{stage="windows"}
        values: 60+60x90
      - series: hometown_watermark_delay_seconds{stage="bucketer"}
        values: 900000-600x90
      - series: hometown_posts_total{outcome="applied"}
        values: 0+100x60 6000x30
    alert_rule_test:
      - alertname: HometownEventTimeStalled
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, stage: windows}
            exp_annotations:
              summary: Posts arrive, but the windows stage's watermark stands still.
      - {alertname: HometownEventTimeStalled, eval_time: 85m, exp_alerts: []}

  - name: Unreadable and late posts go from rare to common
    interval: 1m
    input_series:
      - series: hometown_posts_total{outcome="applied"}
        values: 0+1000x150
      - series: hometown_posts_total{outcome="dead"}
        values: 0+1x70 70+50x80
      - series: hometown_late_posts_total{bucket="window"}
        values: 0+10x70 700+200x80
    alert_rule_test:
      - {alertname: HometownDeadLetters, eval_time: 70m, exp_alerts: []}
      - alertname: HometownDeadLetters
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of messages are unreadable. The dead-letter topic says why.
      - {alertname: HometownLatePosts, eval_time: 70m, exp_alerts: []}
      - alertname: HometownLatePosts
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of posts miss their window. Check the producers, or allow more lateness.

  - name: A window is refused
    interval: 1m
    input_series:
      - series: hometown_refused_windows_total
        values: 0x10 1x100
    alert_rule_test:
      - alertname: HometownWindowRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A window was too large to search for events.
      - {alertname: HometownWindowRefused, eval_time: 100m, exp_alerts: []}

  - name: After ten good hours, fewer users are answered and fewer answers are right
    interval: 5m
    input_series:
      - series: hometown_audited_users{state="all"}
        values: 1000x180
      - series: hometown_audited_users{state="answered"}
        values: 900x120 700x60
      - series: hometown_audited_users{state="right"}
        values: 540x120 280x60
      - series: hometown_audited_confidence
        values: 550x120 430x60
    alert_rule_test:
      - {alertname: HometownAccuracyFell, eval_time: 10h, exp_alerts: []}
      - alertname: HometownAccuracyFell
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Accuracy is over 10 points below last week's. Refit, or roll the model back.
      - {alertname: HometownMiscalibrated, eval_time: 10h, exp_alerts: []}
      - alertname: HometownMiscalibrated
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Confidence and accuracy are over 10 points apart. Refit on recent posts.
      - {alertname: HometownCoverageFell, eval_time: 10h, exp_alerts: []}
      - alertname: HometownCoverageFell
        eval_time: 12h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The share of users with an answer is over 10 points below last week's.

  - name: The same fall in a small sample is not trusted
    interval: 5m
    input_series:
      - series: hometown_audited_users{state="all"}
        values: 100x180
      - series: hometown_audited_users{state="answered"}
        values: 90x120 70x60
      - series: hometown_audited_users{state="right"}
        values: 54x120 28x60
      - series: hometown_audited_confidence
        values: 55x120 43x60
    alert_rule_test:
      - {alertname: HometownAccuracyFell, eval_time: 12h, exp_alerts: []}
      - {alertname: HometownMiscalibrated, eval_time: 12h, exp_alerts: []}
      - {alertname: HometownCoverageFell, eval_time: 12h, exp_alerts: []}

  - name: After a silent hour and nine usual ones, the language changes
    interval: 5m
    input_series:
      - series: hometown_words_total{known="true"}
        values: 0x12 0+900x108 97200+500x60
      - series: hometown_words_total{known="false"}
        values: 0x12 0+100x108 10800+500x60
    alert_rule_test:
      - {alertname: HometownUnknownWordsRose, eval_time: 10h, exp_alerts: []}
      - alertname: HometownUnknownWordsRose
        eval_time: 13h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Unknown words are over 10 points above last week's. The stream has changed.

  - name: A rollout is left half done
    interval: 1m
    input_series:
      - series: hometown_model_info{version="old", instance="a"}
        values: 1x60
      - series: hometown_model_info{version="new", instance="b"}
        values: 1x60
    alert_rule_test:
      - {alertname: HometownModelsMixed, eval_time: 20m, exp_alerts: []}
      - alertname: HometownModelsMixed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Copies run different models. Finish the rollout, or roll it back.

  - name: The model turns 90 days old
    interval: 1m
    input_series:
      - series: hometown_model_fitted_timestamp_seconds
        values: -7772400x120
    alert_rule_test:
      - {alertname: HometownModelOld, eval_time: 50m, exp_alerts: []}
      - alertname: HometownModelOld
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The model is over 90 days old. Refit it.
