package plan

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// jobTTL, in seconds, sees to a Job whose object went away while tend was down.
const jobTTL = int64(24 * 60 * 60)

func (e entry) job(verb *rules.Job) error {
	return e.once(func() (func(string) error, error) {
		spec, err := e.renderMap("spec", verb.Spec)
		if err != nil {
			return nil, err
		}
		namespace := e.config.StateNamespace
		if verb.Namespace != nil {
			if namespace, err = e.view.required("namespace", verb.Namespace); err != nil {
				return nil, err
			}
		}
		defaults := kube.Nest("Never", "template", "spec", "restartPolicy")
		defaults["ttlSecondsAfterFinished"] = jobTTL
		return func(key string) error {
			// A Job's name ends up in a label, so it has 63 characters at most.
			name := "tend-" + strings.TrimRight(e.rule.Name[:min(len(e.rule.Name), 40)], "-") + "-" + key[:16]
			change := e.change(Job, "runs Job "+namespace+"/"+name)
			change.CallKey = key
			change.Job = kube.Object{
				"apiVersion": "batch/v1", "kind": "Job",
				"metadata": map[string]any{
					"name": name, "namespace": namespace,
					"labels":      map[string]any{"kubetend.io/instance": e.config.Instance, "kubetend.io/rule": e.rule.Name},
					"annotations": map[string]any{kube.IgnoreAnnotation: "true", "kubetend.io/object": e.Key.String()},
				},
				"spec": map[string]any(defaults.Merged(spec)),
			}
			_, err := e.write(e.id(), change, nil)
			return err
		}, nil
	})
}
