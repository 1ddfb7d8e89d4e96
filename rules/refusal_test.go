package rules

import "testing"

func TestRefusedRuleFields(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{"rules: [»{resource: pods, " + deletes + "}]", `needs "name"`},
		{"rules: [»{name: a, " + deletes + "}]", `needs "resource"`},
		{"rules: [»{name: a, resource: pods}]", `needs "actions"`},
		{named("»null"), "name is empty, and needs a value"},
		{named("»Upper"), "not a DNS label"},
		{named("»a.b"), "not a DNS label"},
		{named("»a23456789-123456789-123456789-123456789-12345678901"), "at most 50"},
		{named("a") + "---\n" + named("»a"), "another rule has this name, at rules.yaml:1:16"},

		{oneRule("when: »1 + 1"), "not true or false"},
		{oneRule("when: »object.?spec.done"), "orValue"},
		{oneRule("when: »item.done"), "item exists only"},
		{oneRule("when: size(»related.pods) == 0"), "unknown look-up"},
		{oneRule("variables: {ready: 'true'}", "when: »variables.redy"), `did you mean "ready"?`},
		{oneRule("variables: {n: '1'}", "when: »variables.n"), "gives int"},
		{oneRule("variables: {»a-b: '1'}"), "cannot be written as variables.NAME"},
		{oneRule("variables: {»a: variables.a}"), "depends on itself"},
		{oneRule("variables: {»a: variables.b, b: variables.a}"), "variables.a -> variables.b -> variables.a"},
		{oneRule("variables: {»a: size(related.b)}", "related: {b: {resource: pods, where: variables.a > 0}}"), "depends on itself"},
		{oneRule("related: {»a: {resource: pods, name: '${related.a[0].metadata.name}'}}"), "depends on itself"},

		{oneRule("keep: {newest: »0}"), "at least 1"},
		{oneRule("keep: »{per: object.a}"), `needs "newest"`},
		{oneRule("for: »-1h"), "negative"},
		{oneRule("for: »1y"), "a duration such as"},
		{oneRule("for: »${object.spec.ttl}"), "must be literal"},
		{oneRule("limit: {deletes: »1}"), "deletes needs per"},
		{oneRule("limit: {per: »1m}"), "per needs deletes or writes"},
		{oneRule("limit: {writes: »1}"), "writes needs per"},
		{oneRule("limit: {within: »1h}"), "within needs haltAbove"},
		{oneRule("limit: {deletes: 1, per: »0s}"), "more than zero"},
		{oneRule("limit: {haltAbove: »101%}"), "from 0% to 100%"},
		{oneRule("limit: {haltAbove: »0.2}"), "neither a whole number"},

		{oneRule("window: »{cron: 0 0 * * *}"), `needs "duration"`},
		{oneRule("window: {cron: »0 0 0 * * *, duration: 1h}"), "the fields are minute"},
		{oneRule("window: {cron: »0 0 30 2 *, duration: 1h}"), "never comes"},
		{oneRule("window: {cron: »'@every 1h', duration: 1h}"), "no fixed start"},
		{oneRule("window: {cron: »TZ=UTC, duration: 1h}"), "goes in timeZone"},
		{oneRule("window: {cron: 0 0 * * *, duration: 1h, timeZone: »Berlin}"), "unknown time zone"},
		{oneRule("window: {cron: 0 0 * * *, duration: 1h, timeZone: »Local}"), "unknown time zone"},
	})
}

func TestRefusedResources(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{oneRule("resource: »deploymnets"), `did you mean "deployments.apps"?`},
		{oneRule("resource: »jbos.batch"), `did you mean "jobs.batch"?`},
		{oneRule("resource: »jobs.apps"), `did you mean "jobs.batch"?`},
		{oneRule("resource: »batch/v1/jobs"), `did you mean "jobs.batch"?`},
		{oneRule("resource: »{group: '', resource: deployments}"), `did you mean "deployments.apps"?`},
		{oneRule("resource: »databases"), "a custom type is written plural.group"},
		{oneRule("resource: »Database.example.com"), "in lower case"},
		{oneRule("resource: [pods, »Pod]"), "listed twice"},
		{oneRule("resource: [pods, »'*']"), "stands alone"},
		{oneRule("resource: »'*.example.com'"), "stands alone"},
		{oneRule("related: {a: {resource: [pods, »'*']}}"), "stands alone"},
		{oneRule("related: {a: {resource: '*', namespace: »'*'}}"), "covers one namespace"},
		{oneRule("related: {»a: {resource: '*', where: has(item.data)}}"), "reads more of related.a"},
	})
}

func TestRefusedFilters(t *testing.T) {
	t.Parallel()
	lookup := func(fields string) string { return oneRule("related: {a: {resource: pods, " + fields + "}}") }
	wantRefused(t, []marked{
		{oneRule("match: {namespaces: »dev}"), "takes a list"},
		{oneRule("match: {names: [»'a[']}"), "not a valid glob"},
		{oneRule("match: {names: [»'[!k]*']}"), "[^a-z]"},
		{oneRule("match: {names: [»'${object.a}']}"), "must be literal"},
		{oneRule("match: {excludeNamespaces: [»prod-.*, »Prod, »'a,b', »^prod$]}"), "can match no namespace"},
		{oneRule("match: {labelSelector: »'a in b'}"), "labelSelector"},
		{oneRule("match: {labelSelector: »[a=b]}"), "not a list"},
		{oneRule("match: {labelSelector: »{a: '${object.a}'}}"), "must be literal"},
		{oneRule("match: {labelSelector: {»a: b c}}"), "invalid selector"},
		{oneRule("match: {labelSelector: {matchLabels: {a: b}, »c: d}}"), "unknown key"},
		{oneRule("match: {labelSelector: {matchExpressions: [»{key: a, operator: In}]}}"), "invalid selector"},
		{oneRule("match: {labelSelector: {matchExpressions: [{key: a, operator: »in, values: [b]}]}}"), `did you mean "In"?`},
		{oneRule("match: {fieldSelector: »status.phse!=Running}"), `did you mean "status.phase"?`},
		{oneRule("match: {fieldSelector: »status.phase != Running}"), "spaces and quotes"},
		{oneRule(`match: {fieldSelector: »status.phase!="Running"}`), "spaces and quotes"},
		{oneRule("resource: '*'", "match: {fieldSelector: »status.phase=Failed}"), "cannot be selected"},

		{oneRule("related: {a: »{name: b}}"), `needs "resource"`},
		{oneRule("related: {»my-pods: {resource: pods}}"), "cannot be written as related.NAME"},
		{lookup("namespace: »dev-*"), "takes one name"},
		{lookup("name: »web-*"), "one exact name"},
		{lookup("name: »object.metadata.name"), "goes in ${}"},
		{lookup("labelSelector: »'app=${object.a}'"), "cannot be part of a selector string"},
		{lookup("labelSelector: »object.spec.selector"), "goes in ${}"},
		{lookup("labelSelector: {»app: object.metadata.name}"), "goes in ${}"},
		{lookup("owned: »false"), "can only be true"},
		{lookup("uses: »true"), "but this rule is about pods"},
		{oneRule("resource: '*'", "related: {a: {resource: pods, uses: »true}}"), `cannot be used with resource "*"`},
		{oneRule("resource: cm", "related: {a: {resource: leases, uses: »true}}"), "cannot tell"},
		{oneRule("resource: deploy", "related: {a: {resource: '*', uses: »true}}"), "but this rule is about deployments"},
		{oneRule("resource: nodes", "related: {a: {resource: a.example.com, uses: »true}}"), "cluster-scoped"},
		{oneRule("resource: cm", "related: {a: {resource: '*', uses: true}}", "actions: [»{delete: {target: a}}]"), "no safe target"},
		{oneRule("resource: cm", "related: {a: {resource: ingresses, uses: »true}}"), "cannot tell how ingresses.networking.k8s.io refer to configmaps"},
	})
}

func TestRefusedActions(t *testing.T) {
	t.Parallel()
	wantRefused(t, []marked{
		{oneAction("»delete"), `such as "delete: {}"`},
		{oneAction("delete:»"), "written as {...}"},
		{oneAction("»when: 'true'"), "needs one of"},
		{oneAction("»{delete: {}, wait: 'true'}"), "only one of"},
		{oneAction("{delete: {}, onError: »ignore}"), "retry, continue"},
		{oneAction("{delete: {}, when: »item.done}"), "item exists only"},
		{oneAction("delete: {target: »pod}"), `did you mean "pods"?`},
		{oneRule("actions: [delete: {target: »pods}]"), "the rule has no related"},
		{oneAction("delete: {propagation: »background}"), `did you mean "Background"?`},
		{oneAction("delete: {gracePeriodSeconds: »-1}"), "at least 0"},
		{oneAction("deleteExpired: »{}"), "needs one of: at, after"},
		{oneAction("deleteExpired: »{at: object.a, after: 1h}"), "only one of"},
		{oneAction("deleteExpired: {at: object.a, since: »object.b}"), "since needs after"},
		{oneAction("deleteExpired: {at: »2026-01-01}"), "timestamp"},
		{oneAction("deleteExpired: {at: »duration('1h')}"), "not a timestamp"},
		{oneAction("deleteExpired: {after: 1h, »target: pods}"), "cannot be used with deleteExpired"},
		{oneAction("setCondition: »{type: A}"), `needs "status"`},
		{oneAction("patch: {merge: »{}}"), "is empty"},
		{oneAction("patch: {merge: »[a]}"), "takes a map"},
		{oneAction("patch: {merge: {a: 1}, subresource: »eviction}"), "status, scale"},
		{oneRule("actions: [patch: {merge: {spec: {replicas: 0}}, subresource: »scale}]"), "no scale subresource"},
		{oneAction("create: {object: »{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}}"), "needs metadata.name"},
		{oneAction("create: {object: »{apiVersion: v1, kind: '${object.kind}', metadata: {name: a}}}"), "literal apiVersion and kind"},
		{oneAction("create: {object: {apiVersion: v1, kind: »Deployment, metadata: {name: a}}}"), "did you mean Deployment in apps/v1?"},
		{oneAction("event: {reason: A, type: »Error}"), "Normal, Warning"},
		{oneAction("event: {reason: '»${object.a'}"), "never closed"},
		{oneAction("http: {url: »example.com/a}"), "must start with http"},
		{oneAction("http: {url: »'https://'}"), "with a host"},
		{oneAction("http: {url: 'https://a', method: »post}"), `did you mean "POST"?`},
		{oneAction("http: {url: 'https://a', okStatus: [»40]}"), "at least 200"},
		{oneAction("http: {url: 'https://a', headers: {A: b, »a: c}}"), "given twice"},
		{oneAction("http: {url: 'https://a', headers: {»a b: c}}"), "not a valid name"},
		{oneAction(`http: {url: 'https://a', body: "${secret»('a')}"}`), "url or headers"},
		{oneAction(`event: {reason: "${secret»('a')}"}`), "url or headers"},
		{oneAction("job: {spec: »{containers: []}}"), `needs "template"`},
	})
}

func TestRefusedFinalizers(t *testing.T) {
	t.Parallel()
	adds := func(name, resource, at string) string {
		return "- {name: " + name + ", resource: " + resource + ", actions: [" + at + "addFinalizer: a.io/b, cleanup: {}]}\n"
	}
	step := func(entry string) string { return oneAction("cleanup: {finalizer: a.io/b, steps: [" + entry + "]}") }
	wantRefused(t, []marked{
		{oneAction("»addFinalizer: a.io/b"), "has no cleanup"},
		{oneAction("»addFinalizer: a.io/b\n- cleanup: {finalizer: a.io/c}"), "has no cleanup"},
		{oneAction("»cleanup: {}"), "names no finalizer"},
		{oneAction("addFinalizer: a.io/b\n- addFinalizer: a.io/c\n- »cleanup: {}"), "adds several finalizers"},
		{oneAction("addFinalizer: a.io/b\n- »addFinalizer: a.io/b\n- cleanup: {}"), "already adds"},
		{oneAction("addFinalizer: a.io/b\n- cleanup: {}\n- »cleanup: {}"), "already has a cleanup"},
		{oneAction("addFinalizer: »a b\n- cleanup: {}"), "not a valid finalizer"},
		{oneRule("actions: [addFinalizer: »teardown, cleanup: {}]"), `only finalizers with a "/"`},
		{oneAction("cleanup: {finalizer: a.io/b, onTimeout: »release}"), "onTimeout needs timeout"},
		{step("»addFinalizer: a.io/c"), "cannot be a step"},
		{step("»cleanup: {}"), "cannot be a step"},
		{step("»deleteExpired: {after: 1h}"), "cannot be a step"},
		{"rules:\n" + adds("a", "pods", "") + adds("b", "[cm, Pod]", mark), "rule a already adds"},
		{"rules:\n" + adds("a", "ws.v1.a.io", "") + adds("b", "ws.v2.a.io", mark), "rule a already adds"},
		{"rules:\n" + adds("a", "'*'", "") + adds("b", "pods", mark), "rule a already adds"},
	})
	wantEqual(t, "one finalizer on two types", namesOf(mustLoad(t, "rules:\n"+adds("a", "pods", "")+adds("b", "cm", ""))), "a b")
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	copies := func(verb, name string) string {
		return "actions: [" + verb + ": {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}}]"
	}
	for _, c := range []marked{
		{oneRule("when: »now.getHours() > 3"), "every minute"},
		{oneRule("related: {a: {resource: cm, where: »item.metadata.name.startsWith(object.metadata.name)}}"), "cannot be indexed"},
		{oneRule("related: {a: {resource: cm, owned: true, where: item.metadata.name.startsWith(object.metadata.name)}}"), "none: few are owned"},
		{oneRule("related: {a: {resource: cm, where: item.metadata.name == object.metadata.name}}"), "none: this one is indexed"},
		{oneRule("resource: [cm, secrets]", "related: {a: {resource: ingresses, uses: »true}}"), "none of these types can refer to configmaps"},
		{oneRule("when: age(object.a) > duration('1h')"), "none: this one is exact"},
		{oneAction("patch: {merge: {spec: {suspend: »yes, paused: »Off, mode: 'on'}, metadata: {labels: {a: no}}}}"), "write true or false, or quote it"},
		{oneAction("delete: {}\n- »event: {reason: Deleted}"), "never runs"},
		{oneRule("limit: {haltAbove: 1}", "actions: »[event: {reason: A}]"), "no action deletes"},
		{oneRule("limit: {haltAbove: 1}", "for: 1h", "actions: »[delete: {}]"), "add limit.within"},
		{oneRule("limit: {haltAbove: 1}", "actions: »[deleteExpired: {after: 1d}]"), "add limit.within"},
		{oneRule("resource: cm", "actions: [setCondition: »{type: A, status: True}]"), "cannot store conditions"},
		{oneRule("actions: [patch: {merge: {status: »{message: a}}}]"), "subresource: status"},
		{oneRule("resource: cm", copies("apply", "»'${object.metadata.name}-copy'")), "the entry skips those"},
		{oneRule("resource: cm", copies("create", "»'copy-${object.metadata.name}'")), "the entry skips those"},
		{oneRule("resource: cm", "match: {labelSelector: copied}", copies("apply", "'${object.metadata.name}-copy'")), "none: copies have no label"},
		{oneRule("resource: cm", copies("apply", "'${object.metadata.name}'")), "none: the name does not grow"},
		{oneRule("resource: secrets", copies("apply", "'${object.metadata.name}-copy'")), "none: another type"},
		{oneRule("resource: »ingresses.networking.k8s.com"), `did you mean "ingresses.networking.k8s.io"?`},
		{oneRule("resource: »workloads.v1alpha1.scheduling.k8s.io"), "waits until the cluster serves it"},
		{oneRule("resource: hpa", "related: {a: {resource: »horizontalpodautoscalers.v1.autoscaling}}"), "two versions"},
	} {
		c.expect(t, mustLoad(t, c.plain()).Warnings)
	}
}
