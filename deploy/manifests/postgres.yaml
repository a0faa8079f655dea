# Made from deploy/chart by deploy/render. Set the image, and the provider's address or flags.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "tidelog"
      app.kubernetes.io/instance: "tidelog"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
automountServiceAccountToken: true
---
apiVersion: v1
kind: Secret
metadata:
  name: "tidelog-cloud"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
stringData:
  config: "address: provider.kube-system.svc:8086"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tidelog"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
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
  - apiGroups: [""]
    resources: [nodes]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tidelog"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "tidelog"}
subjects:
  - {kind: ServiceAccount, name: "tidelog", namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-priority-expander]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["cluster-autoscaler"]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "tidelog-brake"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: ["kube-system"]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "tidelog"}
subjects:
  - {kind: ServiceAccount, name: "tidelog", namespace: "kube-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: "tidelog"
    app.kubernetes.io/instance: "tidelog"
  ports:
    - {name: "http", port: 8085, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "tidelog"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: tidelog
    app.kubernetes.io/name: tidelog
spec:
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: "tidelog"
      app.kubernetes.io/instance: "tidelog"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: tidelog
        app.kubernetes.io/name: tidelog
      annotations:
        checksum/secrets: ea37d89c666ba941180e19f0ab0ff0462cab77b2b02cf606ea9c83ac16b4be16
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      serviceAccountName: "tidelog"
      dnsPolicy: ClusterFirst
      priorityClassName: system-cluster-critical
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: tidelog
            app.kubernetes.io/name: tidelog
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: tidelog
            app.kubernetes.io/name: tidelog
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      containers:
        - name: tidelog
          image: "tidelog:0.1.0"
          imagePullPolicy: IfNotPresent
          command:
            - /cluster-autoscaler
            - --namespace=kube-system
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/tidelog/cloud/config
          env:
            - name: TIDELOG_STORE
              valueFrom:
                secretKeyRef:
                  name: "tidelog-postgres"
                  key: "uri"
          ports:
            - {name: metrics, containerPort: 8085}
          livenessProbe:
            httpGet: {path: /health-check, port: metrics}
          readinessProbe:
            httpGet: {path: /health-check, port: metrics}
          resources:
            requests:
              cpu: 100m
              memory: 384Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - mountPath: /etc/tidelog/cloud
              name: cloud
              readOnly: true
      volumes:
        - name: cloud
          secret:
            secretName: tidelog-cloud
