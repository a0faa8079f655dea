{{/* The provider's flags, as the items of a list. */}}
{{- define "tidelog.providerFlags" -}}
{{- $provider := .Values.cloudProvider -}}
{{- $discovery := .Values.autoDiscovery -}}
{{- $cluster := tpl ($discovery.clusterName | default "") . -}}
{{- $config := .Values.cloudConfig | empty | ternary .Values.cloudConfigPath "/etc/tidelog/cloud/config" -}}
{{- $flags := list (print "--cloud-provider=" $provider) -}}
{{- range .Values.autoscalingGroups -}}
  {{- $flags = append $flags (printf "--nodes=%d:%d:%s" (int .minSize) (int .maxSize) .name) -}}
{{- end -}}
{{- $discover := "--node-group-auto-discovery=" -}}
{{- if and (eq $provider "aws") $cluster -}}
  {{- $flags = append $flags (print $discover "asg:tag=" (tpl (join "," $discovery.tags) .)) -}}
{{- else if and (eq $provider "azure") $cluster -}}
  {{- $flags = append $flags (print $discover "label:cluster-autoscaler-enabled=true,cluster-autoscaler-name=" $cluster) -}}
{{- else if eq $provider "nks" -}}
  {{- $flags = append $flags (print "--cluster-name=" (required "nksClusterName must name the cluster" .Values.nksClusterName)) -}}
  {{- /* A pool takes one write at a time, and a deletion lasts minutes. */ -}}
  {{- $flags = append $flags "--max-scale-down-parallelism=1" -}}
{{- else if eq $provider "gce" -}}
  {{- range .Values.autoscalingGroupsnamePrefix -}}
    {{- $flags = append $flags (printf "%smig:namePrefix=%s,min=%d,max=%d" $discover (tpl .name $) (int .minSize) (int .maxSize)) -}}
  {{- end -}}
{{- else if eq $provider "clusterapi" -}}
  {{- $terms := list -}}
  {{- with $discovery.namespace }}{{ $terms = append $terms (print "namespace=" .) }}{{ end -}}
  {{- with $cluster }}{{ $terms = append $terms (print "clusterName=" .) }}{{ end -}}
  {{- range $discovery.labels }}{{ range $key, $value := . }}{{ $terms = append $terms (print $key "=" $value) }}{{ end }}{{ end -}}
  {{- with $terms }}{{ $flags = append $flags (print $discover "clusterapi:" (join "," .)) }}{{ end -}}
  {{- $mode := .Values.clusterAPIMode -}}
  {{- if not (hasPrefix "incluster-" $mode) -}}
    {{- $flags = append $flags (print "--kubeconfig=" .Values.clusterAPIWorkloadKubeconfigPath) -}}
  {{- end -}}
  {{- if eq $mode "kubeconfig-incluster" -}}
    {{- $flags = append $flags "--clusterapi-cloud-config-authoritative" -}}
  {{- else if has $mode (list "incluster-kubeconfig" "kubeconfig-kubeconfig") -}}
    {{- $config = $config | default .Values.clusterAPICloudConfigPath -}}
  {{- end -}}
{{- end -}}
{{- if .Values.prices }}{{ $flags = append $flags "--prices-file=/etc/tidelog/prices/prices.yaml" }}{{ end -}}
{{- with $config }}{{ $flags = append $flags (print "--cloud-config=" .) }}{{ end -}}
{{ toYaml $flags }}
{{- end }}

{{/* The provider's variables. Under `secret`, each has the key that Cluster Autoscaler's chart gives it, and a value. */}}
{{- define "tidelog.providerEnv" -}}
{{- $plain := dict -}}
{{- $secret := dict -}}
{{- with .Values -}}
{{- if eq .cloudProvider "aws" -}}
  {{- with .awsRegion }}{{ $_ := set $plain "AWS_REGION" (tpl . $) }}{{ end -}}
  {{- with .awsAccessKeyID }}{{ $_ := set $secret "AWS_ACCESS_KEY_ID" (list "AwsAccessKeyId" .) }}{{ end -}}
  {{- with .awsSecretAccessKey }}{{ $_ := set $secret "AWS_SECRET_ACCESS_KEY" (list "AwsSecretAccessKey" .) }}{{ end -}}
{{- else if eq .cloudProvider "azure" -}}
  {{- $_ := set $plain "AZURE_ENABLE_FORCE_DELETE" (toString .azureEnableForceDelete) -}}
  {{- $_ := set $secret "ARM_SUBSCRIPTION_ID" (list "SubscriptionID" .azureSubscriptionID) -}}
  {{- $_ := set $secret "ARM_RESOURCE_GROUP" (list "ResourceGroup" .azureResourceGroup) -}}
  {{- $_ := set $secret "ARM_VM_TYPE" (list "VMType" .azureVMType) -}}
  {{- with .azureClusterName }}{{ $_ := set $plain "CLUSTER_NAME" . }}{{ end -}}
  {{- with .azureClusterResourceGroup }}{{ $_ := set $plain "ARM_CLUSTER_RESOURCE_GROUP" . }}{{ end -}}
  {{- if .azureUseWorkloadIdentityExtension -}}
    {{- $_ := set $plain "ARM_USE_WORKLOAD_IDENTITY_EXTENSION" "true" -}}
  {{- else if .azureUseManagedIdentityExtension -}}
    {{- $_ := set $plain "ARM_USE_MANAGED_IDENTITY_EXTENSION" "true" -}}
    {{- with .azureUserAssignedIdentityID }}{{ $_ := set $secret "ARM_USER_ASSIGNED_IDENTITY_ID" (list "UserAssignedIdentityID" .) }}{{ end -}}
  {{- else -}}
    {{- $_ := set $secret "ARM_TENANT_ID" (list "TenantID" .azureTenantID) -}}
    {{- $_ := set $secret "ARM_CLIENT_ID" (list "ClientID" .azureClientID) -}}
    {{- $_ := set $secret "ARM_CLIENT_SECRET" (list "ClientSecret" .azureClientSecret) -}}
  {{- end -}}
{{- else if and (eq .cloudProvider "exoscale") (not .envFromSecret) -}}
  {{- $_ := set $secret "EXOSCALE_API_KEY" (list "api-key" .exoscaleApiKey) -}}
  {{- $_ := set $secret "EXOSCALE_API_SECRET" (list "api-secret" .exoscaleApiSecret) -}}
  {{- $_ := set $secret "EXOSCALE_ZONE" (list "api-zone" .exoscaleZone) -}}
{{- else if eq .cloudProvider "nks" -}}
  {{- with .ncloudRegion }}{{ $_ := set $plain "NCLOUD_REGION" . }}{{ end -}}
  {{- with .ncloudAccessKeyID }}{{ $_ := set $secret "NCLOUD_ACCESS_KEY_ID" (list "access-key" .) }}{{ end -}}
  {{- with .ncloudSecretAccessKey }}{{ $_ := set $secret "NCLOUD_SECRET_ACCESS_KEY" (list "secret-key" .) }}{{ end -}}
{{- else if has .cloudProvider (list "oci" "oci-oke" "oke") -}}
  {{- with .ociRegion }}{{ $_ := set $plain "OCI_REGION" . }}{{ end -}}
  {{- if .ociUseWorkloadIdentity -}}
    {{- $_ := set $plain "OCI_USE_WORKLOAD_IDENTITY" "true" -}}
  {{- else if .ociUseInstancePrincipal -}}
    {{- $_ := set $plain "OCI_USE_INSTANCE_PRINCIPAL" "true" -}}
  {{- end -}}
{{- end -}}
{{- end -}}
{{ dict "plain" $plain "secret" $secret | toYaml }}
{{- end }}
