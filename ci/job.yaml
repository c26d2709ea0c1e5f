# A nightly hunt as an Indexed Job. Set the repository, make a ReadWriteMany claim named
# unflake, and run: kubectl create -f job.yaml
# The merged report is in /data/report on that volume, where the next night finds it.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: unflake-
  labels:
    app.kubernetes.io/name: unflake
    # kueue.x-k8s.io/queue-name: nightly
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 5400
  ttlSecondsAfterFinished: 259200
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      # A hunt starts its own control planes, and has no business with this cluster.
      automountServiceAccountToken: false
      containers:
        - name: hunt
          image: golang:1.26
          env:
            - {name: REPOSITORY, value: "https://example.com/your/operator.git"}
            - {name: PACKAGES, value: ./...}
            - {name: BUDGET, value: 30m}
            - {name: SHARDS, value: "4"} # as many as completions
            - {name: UNFLAKE, value: github.com/unflake/unflake/stress/cmd/unflake@main}
            - {name: DATA, value: /data}
            - {name: GOTOOLCHAIN, value: auto} # the image would refuse a project on a newer Go
            - name: NIGHT
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
          command: [bash, -euc]
          args:
            - |
              git clone --depth 1 "$REPOSITORY" project && cd project
              go install "$UNFLAKE"
              night=$DATA/nights/$NIGHT
              mkdir -p "$night/ended"
              read -ra args <<<"$PACKAGES"
              if [ -f "$DATA/report/report.json" ]; then args+=(--previous "$DATA/report"); fi
              patience=180
              # On eviction only this shell gets the signal. The hunt needs it to finish its report.
              trap 'patience=1; kill -TERM $! || true' TERM
              unflake hunt "${args[@]}" --budget "$BUDGET" --shard "$JOB_COMPLETION_INDEX/$SHARDS" \
                --out "$night/shards/$JOB_COMPLETION_INDEX" &
              # The signal ends the first wait. The merge decides whether the night has failed.
              wait $! || wait $! || true
              touch "$night/ended/$JOB_COMPLETION_INDEX"
              if [ "$JOB_COMPLETION_INDEX" != 0 ]; then exit; fi
              # The first shard gives the others 15 minutes. The merge names any that is missing.
              for ((i = 0; i < patience; i++)); do
                ended=("$night"/ended/*)
                if [ "${#ended[@]}" -ge "$SHARDS" ]; then break; fi
                sleep 5
              done
              trap 'rm -rf "$night"' EXIT
              unflake merge "$night"/shards/* --out "$DATA/report" --fail-new
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {cpu: "4", memory: 12Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: unflake}
