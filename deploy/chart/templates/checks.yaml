{{- if not (has .Values.store.type (list "sqlite" "postgres" "ephemeral")) }}
{{- fail "store.type must be sqlite, postgres or ephemeral" }}
{{- end }}
{{- if and (gt (int .Values.replicaCount) 1) (eq .Values.store.type "sqlite") }}
{{- fail "a volume serves one replica: set replicaCount=1, or store.type=postgres" }}
{{- end }}
{{- if and (gt (int .Values.replicaCount) 1) .Values.shadow }}
{{- fail "shadow mode elects no leader: set replicaCount=1" }}
{{- end }}
{{- if contains "cluster-autoscaler" .Values.image.repository | and (hasPrefix "v1." (toString .Values.image.tag)) }}
{{- fail "image names Cluster Autoscaler: give image.repository and image.tag those of tidelog" }}
{{- end }}
{{- if or (dig "vpa" "enabled" false .Values.AsMap) .Values.rbac.pspEnabled (not (dig "clusterScoped" true .Values.rbac)) }}
{{- fail "vpa.enabled, rbac.pspEnabled and rbac.clusterScoped=false are not supported: use extraObjects, or rbac.create=false" }}
{{- end }}
{{- if and (eq .Values.cloudProvider "clusterapi") (not (or .Values.autoDiscovery.clusterName .Values.autoDiscovery.namespace .Values.autoDiscovery.labels)) }}
{{- fail "set autoDiscovery.clusterName, so that no other cluster's machines are taken for this one's" }}
{{- end }}
