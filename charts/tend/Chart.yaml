apiVersion: v2
name: tend
description: Finalizers, cleanup, expiry and conditions for any Kubernetes type, from a rules file
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.29.0-0"
keywords: [cleanup, finalizers, ttl, conditions]
