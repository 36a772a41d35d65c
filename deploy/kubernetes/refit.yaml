# Refits from the topic once a month, and points /models/current at the result unless it is worse.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: hometown-refit
spec:
  schedule: "0 3 1 * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A refused model would only be refused again.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: hometown
              image: hometown
              workingDir: /models
              command: [sh, -ec]
              # Models hold personal data, so only the last three refits are kept.
              args:
                - |
                  new=refit-`date -u +%Y%m%dT%H%M%S`
                  hometown fit --update current --from-topic --out "$new"
                  ln -sfn "$new" current
                  ls -dr refit-* | tail -n +4 | xargs rm -rf
              envFrom:
                - configMapRef:
                    name: hometown
                - secretRef:
                    name: hometown-secrets
                    optional: true
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {cpu: "2", memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: models, mountPath: /models}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: models
              persistentVolumeClaim:
                claimName: hometown-models
            - name: tmp
              emptyDir:
                sizeLimit: 1Gi
