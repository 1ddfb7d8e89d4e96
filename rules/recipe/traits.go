package recipe

// Traits are what a recipe's file has no words for.
type Traits struct {
	// Finishing are the rules that see through what the others have begun. Nothing beside `use` narrows or limits them.
	Finishing []string
	// Waste has, for each rule that a scan runs, what is wrong with an object that it would delete.
	Waste map[string]string
	// Waits are the parameters that only let time pass. A scan sets them to zero.
	Waits []string
	// OptIn, if not empty, is the YAML of the parameters with which the recipe covers what has not opted in. A scan sets them too.
	OptIn string
	// Dated is set if a scan still waits for a time, which is then part of the reason.
	Dated bool
}

const (
	everyNamespace = `namespaceSelector: "*"`
	pastItsMarker  = "it is marked with a TTL or date that has passed"
)

var after = []string{"after"}

var traits = map[string]Traits{
	"dangling-hpas":      {Waits: after, Waste: map[string]string{"dangling-hpas": "the workload that it scales is gone"}},
	"dangling-ingresses": {Waits: after, Waste: map[string]string{"dangling-ingresses": "all of its Services are gone"}},
	"empty-replicasets": {Waits: []string{"revisionsAfter", "ownerlessAfter"}, Waste: map[string]string{
		"old-deployment-revisions":    "it is empty, and older than the three latest revisions",
		"ownerless-empty-replicasets": "it has no owner and no Pods",
	}},
	"finished-jobs": {Waits: []string{"succeededAfter", "failedAfter"}, Waste: map[string]string{
		"succeeded-job-retention": "it has succeeded, and nothing will remove it",
		"failed-job-retention":    "it has failed, and nothing will remove it",
	}},
	"finished-pods": {Waits: []string{"evictedAfter", "completedAfter"}, Waste: map[string]string{
		"evicted-pods":   "it was evicted, or its node stopped it",
		"completed-pods": "it has run to completion",
	}},
	"idle-load-balancers": {Waits: after, OptIn: everyNamespace, Waste: map[string]string{
		"idle-load-balancers": "it is a load balancer, and selects no Pod or workload",
	}},
	"night-scale-down":   {Finishing: []string{"morning-scale-up", "night-scale-down-yield", "night-scale-down-stranded"}},
	"old-helm-revisions": {Waits: after, Waste: map[string]string{"old-helm-revisions": "its Helm release has three newer revisions to roll back to"}},
	"orphaned-helm-claims": {Waits: after, OptIn: everyNamespace, Waste: map[string]string{
		"orphaned-helm-claims": "its Helm release is gone, and nothing refers to it",
	}},
	"pending-pods":       {Waits: after, Waste: map[string]string{"long-pending-pods": "it has no owner and has not started"}},
	"pipeline-runs":      {Waits: after, Waste: map[string]string{"old-pipeline-runs": "its pipeline has five newer runs with the same result"}},
	"preview-namespaces": {Dated: true, Waste: map[string]string{"preview-namespace-expiry": "it is a preview that is past its date"}},
	"released-volumes":   {Waits: after, OptIn: `storageClasses: ["*"]`, Waste: map[string]string{"released-volumes": "its claim is gone, and it is retained"}},
	"terminating-pods":   {Waste: map[string]string{"stuck-terminating-pods": "it is still terminating an hour after its grace period"}},
	"ttl-markers":        {Dated: true, Waste: map[string]string{"ttl-markers": pastItsMarker, "ttl-markers-namespaces": pastItsMarker}},
	"unused-configmaps":  {Waits: after, OptIn: everyNamespace, Waste: map[string]string{"unused-configmaps": "no Pod or workload refers to it"}},
	"unused-pvcs":        {Waits: after, OptIn: everyNamespace, Waste: map[string]string{"unused-pvcs": "no Pod or workload refers to it"}},
	"unused-secrets": {Waits: after, OptIn: everyNamespace, Waste: map[string]string{
		"unused-secrets": "no Pod, workload, Ingress or ServiceAccount refers to it",
	}},
}
