# Values that Cluster Autoscaler's chart has too mean the same here, so its values file can be reused.

## What only tidelog has

store:
  # sqlite: a file on a volume, for one replica.
  # postgres: one history for several replicas.
  # ephemeral: a file for each replica, which goes with its pod.
  type: sqlite
  sqlite:
    # The log keeps within 80 % of this, and within --retain-size.
    size: 8Gi
    storageClass: ""
    existingClaim: ""
  postgres:
    # A Secret that holds a URL such as postgres://user:password@host:5432/database?sslmode=verify-full.
    secret: ""
    key: uri

# Watch beside another autoscaler, with read rights alone, and record what tidelog would do.
shadow: false

# Run on a control-plane node, which no node group can take away.
controlPlane: false

# Flags that shape decisions, such as `scale-down-unneeded-time: 5m`. A change here needs no restart.
policy: {}

# Hourly prices, such as `{groups: {workers: 0.12}}`. A change here needs no restart.
prices: {}

# The text of the provider's --cloud-config file. It is kept in a Secret.
cloudConfig: ""

api:
  # A kubernetes.io/tls Secret. With it the Service offers the API and the console, to holders of a token that the
  # `-reader` Role allows. Without it they are on the pod's loopback, for `kubectl port-forward`.
  tlsSecret: ""
  port: 8086

grafanaDashboard:
  # A ConfigMap for Grafana's sidecar to find.
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"

## The provider

cloudProvider: aws
cloudConfigPath: ""
# Each has a name, a minSize and a maxSize.
autoscalingGroups: []
# The same for GCE, where the name is a prefix.
autoscalingGroupsnamePrefix: []
autoDiscovery:
  clusterName: ""
  namespace: ""
  tags:
    - k8s.io/cluster-autoscaler/enabled
    - k8s.io/cluster-autoscaler/{{ .Values.autoDiscovery.clusterName }}
  labels: []

# A Secret of your own, with the keys that the chart's would have. The values below then only say which are used.
secretKeyRefNameOverride: ""

awsRegion: ""
awsAccessKeyID: ""
awsSecretAccessKey: ""

azureSubscriptionID: ""
azureResourceGroup: ""
azureTenantID: ""
azureClientID: ""
azureClientSecret: ""
azureUseManagedIdentityExtension: false
azureUserAssignedIdentityID: ""
azureUseWorkloadIdentityExtension: false
azureVMType: vmss
azureEnableForceDelete: false
# The AKS cluster, if tidelog may not read the resource group of its nodes, which names it.
azureClusterName: ""
azureClusterResourceGroup: ""

exoscaleApiKey: ""
exoscaleApiSecret: ""
exoscaleZone: ""

# With neither, mount a user's config file and key with extraVolumeSecrets, and set OCI_CONFIG_FILE in extraEnv.
ociUseInstancePrincipal: false
ociUseWorkloadIdentity: false
ociRegion: ""

# The cluster's name or UUID. Without keys, the server's role is used.
nksClusterName: ""
ncloudRegion: KR
ncloudAccessKeyID: ""
ncloudSecretAccessKey: ""

# Where the workload cluster is, and then the management cluster: incluster-incluster, incluster-kubeconfig,
# kubeconfig-incluster, kubeconfig-kubeconfig or single-kubeconfig.
clusterAPIMode: incluster-incluster
clusterAPIKubeconfigSecret: ""
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig
clusterAPIConfigMapsNamespace: ""

## Flags

# A key may end in `_` and any text, so that a flag can be repeated.
extraArgs: {}
customArgs: []
# The priority expander's table, such as `{50: [".*spot.*"], 10: [".*"]}`. It is used with `expander: priority`.
expanderPriorities: {}
priorityConfigMapAnnotations: {}

## The pod

image:
  # Build deploy/Containerfile, and push it where your nodes can pull it.
  repository: tidelog
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []
replicaCount: 1
revisionHistoryLimit: 10
updateStrategy: {}
# Questions and replays share the process's memory, so a limit should leave them room.
resources:
  requests:
    cpu: 100m
    memory: 384Mi
priorityClassName: system-cluster-critical
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
initContainers: []
podAnnotations: {}
podLabels: {}
deployment:
  annotations: {}

extraEnv: {}
# By variable: the `name` of a ConfigMap or Secret, and a `key`.
extraEnvConfigMaps: {}
extraEnvSecrets: {}
envFromConfigMap: ""
envFromSecret: ""
extraVolumes: []
extraVolumeMounts: []
# By volume: the `name` of a Secret, a `mountPath`, and perhaps `items`.
extraVolumeSecrets: {}

## Around it

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
extraObjects: []

rbac:
  create: true
  annotations: {}
  additionalRules: []
  serviceAccount:
    create: true
    name: ""
    annotations: {}
    automountServiceAccountToken: true

podDisruptionBudget:
  maxUnavailable: 1

service:
  create: true
  type: ClusterIP
  servicePort: 8085
  portName: http
  annotations: {}
  labels: {}

serviceMonitor:
  enabled: false
  namespace: monitoring
  interval: 10s
  path: /metrics
  # The labels by which your Prometheus finds it.
  selector:
    release: prometheus-operator
  annotations: {}
  relabelings: []
  metricRelabelings: []

prometheusRule:
  # The alerts in monitoring/alerts.yaml, and any `rules` of your own.
  enabled: false
  namespace: monitoring
  interval: null
  additionalLabels: {}
  rules: []
