{{- define "tidelog.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough to take a suffix. */}}
{{- define "tidelog.fullname" -}}
{{- $name := include "tidelog.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "tidelog.selector" -}}
app.kubernetes.io/name: {{ include "tidelog.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tidelog.labels" -}}
{{ include "tidelog.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- with .Values.additionalLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes the chart's context as `root`, and any of suffix, name, namespace, clusterWide, labels and annotations. */}}
{{- define "tidelog.metadata" -}}
metadata:
  name: {{ .name | default (print (include "tidelog.fullname" .root) (.suffix | default "")) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "tidelog.labels" .root | fromYaml | merge (deepCopy (.labels | default dict)) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "tidelog.serviceAccount" -}}
{{- $account := .Values.rbac.serviceAccount -}}
{{ $account.name | default ($account.create | ternary (include "tidelog.fullname" .) "default") }}
{{- end }}

{{/* The value of --namespace. It is in the workload cluster, which the pod may not be. */}}
{{- define "tidelog.home" -}}
{{- if and (eq .Values.cloudProvider "clusterapi") (eq .Values.clusterAPIMode "kubeconfig-incluster") -}}
{{ .Values.clusterAPIConfigMapsNamespace | default "kube-system" }}
{{- else -}}
{{ .Values.extraArgs.namespace | default .Release.Namespace }}
{{- end -}}
{{- end }}
