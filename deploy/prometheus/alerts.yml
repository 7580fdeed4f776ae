groups:
  - name: facevote
    rules:
      # While the hub is down it has no series, and none of the other alerts can fire.
      - alert: FacevoteDown
        expr: up{job="facevote"} == 0 or facevote_healthy == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: facevote does not answer, or its /healthz names a problem.

      - alert: FacevoteCameraDown
        expr: facevote_camera_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Camera {{ $labels.camera }} is offline; `facevote camera list` says why.

      - alert: FacevoteFallingBehind
        expr: rate(facevote_frames_dropped_total[2m]) > 0.1 * rate(facevote_frames_read_total[2m])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Camera {{ $labels.camera }} drops over a tenth of its frames; add cores, or lower its max_fps.

      - alert: FacevoteWorkerRestarting
        expr: increase(facevote_worker_restarts_total[10m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: Workers of the {{ $labels.role }} role keep dying or sticking; see the service's log.

      - alert: FacevoteDeliveryStuck
        expr: facevote_delivery_backlog > 0 and rate(facevote_delivery_delivered_total[2m]) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Events wait for {{ $labels.destination }}, which takes none.

      - alert: FacevoteDiskFilling
        expr: >
          facevote_disk_free_bytes < 0.05 * facevote_disk_size_bytes
          or (facevote_disk_free_bytes < 0.25 * facevote_disk_size_bytes
              and predict_linear(facevote_disk_free_bytes[1h], 24 * 3600) < 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The data folder's disk is nearly full, or will be within a day.
