# The CRD is that of the kubeblocks example.
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: archive, name: orders-older}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Completed, completionTimestamp: "2025-01-01T00:00:00Z", expiration: "2025-02-01T00:00:00Z"}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: archive, name: orders-newest}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Completed, completionTimestamp: "2025-01-02T00:00:00Z", expiration: "2025-02-01T00:00:00Z"}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: archive, name: orders-failed}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Failed, expiration: "2025-02-01T00:00:00Z"}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: archive, name: users-only}
spec: {backupPolicyName: users, backupMethod: snapshot}
status: {phase: Completed, completionTimestamp: "2024-01-01T00:00:00Z", expiration: "2025-02-01T00:00:00Z"}
