# Three Jobs, cut down to what the rule reads. `kubectl get jobs -o yaml` works as well.
apiVersion: batch/v1
kind: Job
metadata: {namespace: ci, name: build-1, creationTimestamp: "2025-06-01T08:50:00Z"}
status:
  completionTime: "2025-06-01T09:00:00Z"
  conditions: [{type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {namespace: ci, name: build-2, creationTimestamp: "2025-06-01T11:30:00Z"}
status:
  completionTime: "2025-06-01T11:40:00Z"
  conditions: [{type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {namespace: ci, name: build-3, creationTimestamp: "2025-06-01T11:55:00Z"}
status:
  active: 1
