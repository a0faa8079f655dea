{{- $home := include "tidelog.home" . }}
{{- $acts := not .Values.shadow }}
{{- $status := index .Values.extraArgs "status-config-map-name" | default "cluster-autoscaler-status" }}
{{- with .Values.rbac.serviceAccount }}
{{- if .create }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "tidelog.metadata" (dict "root" $ "name" (include "tidelog.serviceAccount" $) "annotations" .annotations) }}
automountServiceAccountToken: {{ .automountServiceAccountToken }}
{{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $everywhere := dict "root" . "clusterWide" true "annotations" .Values.rbac.annotations }}
{{- $atHome := dict "root" . "namespace" $home "annotations" .Values.rbac.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "tidelog.metadata" $everywhere }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  {{- if $acts }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  {{- end }}
  {{- if .Values.api.tlsSecret }}
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
  {{- if and (eq .Values.cloudProvider "clusterapi") (hasSuffix "-incluster" .Values.clusterAPIMode) }}
  - apiGroups: [cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  {{- if $acts }}
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines, machinedeployments/scale, machinesets/scale, machinepools/scale]
    verbs: [update, patch]
  {{- end }}
  {{- end }}
  {{- with .Values.rbac.additionalRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tidelog.metadata" $atHome }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-priority-expander]
    verbs: [get, list, watch]
  {{- if $acts }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $status }}]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ index .Values.extraArgs "leader-elect-resource-name" | default "cluster-autoscaler" | quote }}]
    verbs: [get, update]
  {{- end }}
{{- range $kind, $scope := dict "ClusterRole" $everywhere "Role" $atHome }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tidelog.metadata" $scope }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "tidelog.fullname" $ | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "tidelog.serviceAccount" $ | quote }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- /* For people. The chart binds nobody to these. */}}
{{- if .Values.api.tlsSecret }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tidelog.metadata" (merge (dict "suffix" "-reader") $atHome) }}
rules:
  - apiGroups: [tidelog]
    resources: [history]
    verbs: [get]
  - apiGroups: [tidelog]
    resources: [replays]
    verbs: [create, delete]
{{- end }}
{{- if $acts }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tidelog.metadata" (merge (dict "suffix" "-brake") $atHome) }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ quote $home }}]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $status }}]
    verbs: [get]
{{- end }}
{{- end }}
