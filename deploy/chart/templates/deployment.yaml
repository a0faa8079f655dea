{{- $name := include "tidelog.fullname" . }}
{{- $store := .Values.store }}
{{- $provider := include "tidelog.providerEnv" . | fromYaml }}
{{- $volumes := list }}
{{- $mounts := list }}
{{- if ne $store.type "postgres" }}
  {{- $claim := dict "persistentVolumeClaim" (dict "claimName" ($store.sqlite.existingClaim | default $name)) }}
  {{- $volumes = append $volumes (eq $store.type "sqlite" | ternary $claim (dict "emptyDir" dict) | merge (dict "name" "log")) }}
  {{- $mounts = append $mounts (dict "name" "log" "mountPath" "/var/lib/tidelog") }}
{{- end }}
{{- if .Values.policy }}
  {{- $volumes = append $volumes (dict "name" "policy" "configMap" (dict "name" (print $name "-policy"))) }}
  {{- $mounts = append $mounts (dict "name" "policy" "mountPath" "/etc/tidelog/policy") }}
{{- end }}
{{- if .Values.prices }}
  {{- $volumes = append $volumes (dict "name" "prices" "configMap" (dict "name" (print $name "-prices"))) }}
  {{- $mounts = append $mounts (dict "name" "prices" "mountPath" "/etc/tidelog/prices") }}
{{- end }}
{{- if and (eq .Values.cloudProvider "gce") .Values.cloudConfigPath (not .Values.cloudConfig) }}
  {{- $volumes = append $volumes (dict "name" "cloudconfig" "hostPath" (dict "path" .Values.cloudConfigPath)) }}
  {{- $mounts = append $mounts (dict "name" "cloudconfig" "mountPath" .Values.cloudConfigPath "readOnly" true) }}
{{- end }}
{{- $secrets := deepCopy .Values.extraVolumeSecrets }}
{{- if .Values.cloudConfig }}
  {{- $_ := set $secrets "cloud" (dict "name" (print $name "-cloud") "mountPath" "/etc/tidelog/cloud") }}
{{- end }}
{{- with .Values.api.tlsSecret }}
  {{- $_ := set $secrets "tls" (dict "name" . "mountPath" "/etc/tidelog/tls") }}
{{- end }}
{{- with .Values.clusterAPIKubeconfigSecret }}
  {{- $_ := set $secrets "cluster-api" (dict "name" . "mountPath" (dir $.Values.clusterAPIWorkloadKubeconfigPath)) }}
{{- end }}
{{- range $volume, $it := $secrets }}
  {{- $volumes = append $volumes (dict "name" $volume "secret" (pick $it "items" | merge (dict "secretName" ($it.name | default $name)))) }}
  {{- $mounts = append $mounts (dict "name" $volume "mountPath" $it.mountPath "readOnly" true) }}
{{- end }}
{{- $placement := pick .Values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" | deepCopy }}
{{- if .Values.controlPlane }}
  {{- $role := "node-role.kubernetes.io/control-plane" }}
  {{- $_ := set $placement.nodeSelector $role "" }}
  {{- $_ := set $placement "tolerations" (append $placement.tolerations (dict "key" $role "operator" "Exists" "effect" "NoSchedule")) }}
{{- end }}
{{- if and (gt (int .Values.replicaCount) 1) (not $placement.topologySpreadConstraints) }}
  {{- $apart := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" (include "tidelog.selector" . | fromYaml)) }}
  {{- $zones := merge (dict "topologyKey" "topology.kubernetes.io/zone") $apart }}
  {{- $_ := set $placement "topologySpreadConstraints" (list $zones (merge (dict "topologyKey" "kubernetes.io/hostname") $apart)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "tidelog.metadata" (dict "root" . "annotations" .Values.deployment.annotations) }}
spec:
  replicas: {{ .Values.replicaCount }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  selector:
    matchLabels:
      {{- include "tidelog.selector" . | nindent 6 }}
  {{- if or .Values.shadow (and (ne $store.type "postgres") (le (int .Values.replicaCount) 1)) }}
  strategy:
    type: Recreate
  {{- else if .Values.updateStrategy }}
  strategy:
    {{- toYaml .Values.updateStrategy | nindent 4 }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "tidelog.labels" . | fromYaml | merge (deepCopy .Values.podLabels) | toYaml | nindent 8 }}
      annotations:
        {{- $own := dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false" }}
        {{- $_ := set $own "checksum/secrets" (list .Values.cloudConfig $provider | toJson | sha256sum) }}
        {{- merge $own .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tidelog.serviceAccount" . | quote }}
      {{- range $field, $value := pick .Values "priorityClassName" "securityContext" "hostNetwork" "dnsPolicy" "dnsConfig" "initContainers" | merge $placement }}
      {{- with $value }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: tidelog
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            - /cluster-autoscaler
            - --namespace={{ include "tidelog.home" . }}
            {{- include "tidelog.providerFlags" . | nindent 12 }}
            {{- if .Values.shadow }}
            - --dry-run
            {{- end }}
            {{- if .Values.policy }}
            - --policy-file=/etc/tidelog/policy/policy.yaml
            {{- end }}
            {{- if .Values.api.tlsSecret }}
            - --api-address=:{{ .Values.api.port }}
            - --api-tls-cert-file=/etc/tidelog/tls/tls.crt
            - --api-tls-key-file=/etc/tidelog/tls/tls.key
            {{- end }}
            {{- range $key, $value := .Values.extraArgs }}
            {{- $flag := print "--" (splitList "_" $key | first) }}
            {{- if kindIs "invalid" $value }}
            - {{ quote $flag }}
            {{- else }}
            {{- /* As JSON, a large number keeps its digits. */}}
            - {{ print $flag "=" (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.customArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: TIDELOG_STORE
              {{- if eq $store.type "postgres" }}
              valueFrom:
                secretKeyRef:
                  name: {{ required "store.postgres.secret must name the Secret with the URL" $store.postgres.secret | quote }}
                  key: {{ quote $store.postgres.key }}
              {{- else }}
              value: /var/lib/tidelog/tidelog.db
              {{- end }}
            {{- range $variable, $value := merge (deepCopy .Values.extraEnv) $provider.plain }}
            - name: {{ quote $variable }}
              value: {{ quote $value }}
            {{- end }}
            {{- $fromSecrets := deepCopy .Values.extraEnvSecrets }}
            {{- range $variable, $it := $provider.secret }}
            {{- $_ := merge $fromSecrets (dict $variable (dict "name" $.Values.secretKeyRefNameOverride "key" (first $it))) }}
            {{- end }}
            {{- range $kind, $variables := dict "secretKeyRef" $fromSecrets "configMapKeyRef" .Values.extraEnvConfigMaps }}
            {{- range $variable, $it := $variables }}
            - name: {{ quote $variable }}
              valueFrom:
                {{ $kind }}:
                  {{- merge (deepCopy $it) (dict "name" $name) | toYaml | nindent 18 }}
            {{- end }}
            {{- end }}
          {{- if or .Values.envFromSecret .Values.envFromConfigMap }}
          envFrom:
            {{- with .Values.envFromSecret }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
            {{- with .Values.envFromConfigMap }}
            - configMapRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8085}
            {{- if .Values.api.tlsSecret }}
            - {name: api, containerPort: {{ .Values.api.port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /health-check, port: metrics}
          readinessProbe:
            httpGet: {path: /health-check, port: metrics}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.containerSecurityContext | nindent 12 }}
          volumeMounts:
            {{- concat $mounts .Values.extraVolumeMounts | default list | toYaml | nindent 12 }}
      volumes:
        {{- concat $volumes .Values.extraVolumes | default list | toYaml | nindent 8 }}
