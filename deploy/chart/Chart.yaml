apiVersion: v2
name: tidelog
description: A Kubernetes node autoscaler that remembers
type: application
version: 0.1.0
appVersion: 0.1.0
