# For `promtool test rules`. Each alert has series for which it fires, and near misses for which it stays quiet.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="facevote", instance="gone"}', values: 1x4 0x5 }
      - { series: 'up{job="facevote", instance="restarted"}', values: 1x4 0 1x4 }
      - { series: 'up{job="other", instance="gone"}', values: 0x10 }
      - { series: 'facevote_healthy{instance="sick"}', values: 1x4 0x5 }
    alert_rule_test:
      - { alertname: FacevoteDown, eval_time: 6m, exp_alerts: [] }
      - alertname: FacevoteDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: facevote, instance: gone }
            exp_annotations: &down { summary: "facevote does not answer, or its /healthz names a problem." }
          - exp_labels: { severity: critical, instance: sick }
            exp_annotations: *down

  - interval: 1m
    input_series:
      - { series: 'facevote_camera_up{camera="door"}', values: 1x4 0x5 }
      - { series: 'facevote_camera_up{camera="blip"}', values: 1x4 0 1x4 }
    alert_rule_test:
      - { alertname: FacevoteCameraDown, eval_time: 6m, exp_alerts: [] }
      - alertname: FacevoteCameraDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, camera: door }
            exp_annotations: { summary: "Camera door is offline; `facevote camera list` says why." }

  - interval: 1m
    input_series:
      - { series: 'facevote_frames_read_total{camera="door"}', values: 0+1500x10 }
      - { series: 'facevote_frames_dropped_total{camera="door"}', values: 0+300x10 }
      - { series: 'facevote_frames_read_total{camera="yard"}', values: 0+1500x10 }
      - { series: 'facevote_frames_dropped_total{camera="yard"}', values: 0+75x10 }
      - { series: 'facevote_frames_read_total{camera="offline"}', values: 0x10 }
      - { series: 'facevote_frames_dropped_total{camera="offline"}', values: 0x10 }
    alert_rule_test:
      - { alertname: FacevoteFallingBehind, eval_time: 4m, exp_alerts: [] }
      - alertname: FacevoteFallingBehind
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning, camera: door }
            exp_annotations:
              summary: Camera door drops over a tenth of its frames; add cores, or lower its max_fps.

  - interval: 1m
    input_series:
      - { series: 'facevote_worker_restarts_total{role="verifier"}', values: 0x10 1 2 3 4x20 }
      - { series: 'facevote_worker_restarts_total{role="skin"}', values: 0x10 1x20 }
    alert_rule_test:
      - alertname: FacevoteWorkerRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, role: verifier }
            exp_annotations: { summary: Workers of the verifier role keep dying or sticking; see the service's log. }
      - { alertname: FacevoteWorkerRestarting, eval_time: 30m, exp_alerts: [] }

  - interval: 1m
    input_series:
      - { series: 'facevote_delivery_backlog{destination="mqtt"}', values: 5+5x10 }
      - { series: 'facevote_delivery_delivered_total{destination="mqtt"}', values: 40x10 }
      - { series: 'facevote_delivery_backlog{destination="webhook:slow"}', values: 500x10 }
      - { series: 'facevote_delivery_delivered_total{destination="webhook:slow"}', values: 0+10x10 }
      - { series: 'facevote_delivery_backlog{destination="webhook:idle"}', values: 0x10 }
      - { series: 'facevote_delivery_delivered_total{destination="webhook:idle"}', values: 40x10 }
    alert_rule_test:
      - { alertname: FacevoteDeliveryStuck, eval_time: 4m, exp_alerts: [] }
      - alertname: FacevoteDeliveryStuck
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning, destination: mqtt }
            exp_annotations: { summary: "Events wait for mqtt, which takes none." }

  - interval: 1m
    input_series:
      - { series: 'facevote_disk_size_bytes{instance="full"}', values: 10000x40 }
      - { series: 'facevote_disk_free_bytes{instance="full"}', values: 400x40 }
      - { series: 'facevote_disk_size_bytes{instance="filling"}', values: 10000x40 }
      - { series: 'facevote_disk_free_bytes{instance="filling"}', values: 2000-5x40 }
      - { series: 'facevote_disk_size_bytes{instance="steady"}', values: 10000x40 }
      - { series: 'facevote_disk_free_bytes{instance="steady"}', values: 2000x40 }
      - { series: 'facevote_disk_size_bytes{instance="roomy"}', values: 10000x40 }
      - { series: 'facevote_disk_free_bytes{instance="roomy"}', values: 9000-20x40 }
    alert_rule_test:
      - { alertname: FacevoteDiskFilling, eval_time: 10m, exp_alerts: [] }
      - alertname: FacevoteDiskFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: full }
            exp_annotations: &disk { summary: "The data folder's disk is nearly full, or will be within a day." }
          - exp_labels: { severity: warning, instance: filling }
            exp_annotations: *disk
