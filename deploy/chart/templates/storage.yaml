{{- if and (eq .Values.store.type "sqlite") (not .Values.store.sqlite.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
{{- /* An uninstall must not take the history with it. */}}
{{ include "tidelog.metadata" (dict "root" . "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.store.sqlite.size }}
{{- end }}
