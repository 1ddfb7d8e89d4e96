apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: db, name: expired}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Completed, expiration: "2025-01-01T00:00:00Z"}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: db, name: current}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Completed, expiration: "2125-01-01T00:00:00Z"}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata: {namespace: db, name: for-ever}
spec: {backupPolicyName: orders, backupMethod: snapshot}
status: {phase: Completed}
