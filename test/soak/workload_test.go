package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// population caps the objects of each type, so that load and memory have a level to stay at.
const population = 8

// workload creates, edits, relabels, deletes and re-creates objects. It drops the
// errors of its writes, as conflicts and missing types are part of the campaign;
// the count of what tend did shows that enough of them went through.
type workload struct {
	*writer
	random *rand.Rand
	// removed has the name last deleted of each type, to be used again.
	removed map[string]string
}

var workloadTypes = []string{
	checker.Tickets, checker.Sessions, checker.Runs, checker.ConfigMaps, checker.Pods, checker.Databases, checker.Tunnels,
}

func (w *workload) step(ctx context.Context) {
	resource := pick(w.random, workloadTypes)
	keys := slices.DeleteFunc(w.history.keys(resource), isBait)
	roll := w.random.IntN(100)
	if len(keys) == 0 || roll < 45 && len(keys) < population {
		w.add(ctx, resource)
		return
	}
	key := pick(w.random, keys)
	switch finalized := resource == checker.Databases || resource == checker.Tunnels; {
	case roll < 55, resource == checker.Pods, finalized && roll < 78:
		if w.remove(ctx, key) == nil {
			w.removed[resource] = key.Name
		}
	case roll < 88:
		w.edit(ctx, key)
	case roll < 96:
		_ = w.patch(ctx, key, func(o *checker.Object) fields {
			return fields{"metadata": fields{"labels": fields{"managed": strconv.FormatBool(o.GetLabels()["managed"] != "true")}}}
		})
	default:
		_ = w.patch(ctx, key, func(o *checker.Object) fields {
			return fields{"metadata": fields{"annotations": fields{checker.Ignore: strconv.FormatBool(o.GetAnnotations()[checker.Ignore] != "true")}}}
		})
	}
}

func (w *workload) add(ctx context.Context, resource string) {
	key := inWork(resource, "n"+w.next())
	if name := w.removed[resource]; name != "" && w.random.IntN(2) == 0 {
		key.Name = name
		delete(w.removed, resource)
	}
	switch resource {
	case checker.ConfigMaps:
		if w.random.IntN(2) == 0 {
			_ = w.create(ctx, inWork(checker.Pods, "n"+w.next()), nil, podUsing(key.Name))
		}
		_ = w.create(ctx, key, nil, nil)
	case checker.Pods:
		if configMaps := w.history.keys(checker.ConfigMaps); len(configMaps) > 0 {
			_ = w.create(ctx, key, nil, podUsing(pick(w.random, configMaps).Name))
		}
	case checker.Databases:
		if w.create(ctx, key, nil, w.spec(resource)) == nil {
			w.addVolume(ctx, key)
		}
	default:
		_ = w.create(ctx, key, nil, w.spec(resource))
	}
}

func (w *workload) edit(ctx context.Context, key checker.Key) {
	if key.Resource == checker.ConfigMaps {
		_ = w.set(ctx, key, fields{"data": fields{"note": w.next()}})
		return
	}
	_ = w.set(ctx, key, fields{"spec": w.spec(key.Resource)})
	if key.Resource == checker.Databases {
		w.addVolume(ctx, key)
	}
}

// addVolume also clears away the volumes of databases that went without a cleanup.
func (w *workload) addVolume(ctx context.Context, database checker.Key) {
	if volumes := slices.DeleteFunc(w.history.keys(checker.Volumes), isBait); len(volumes) >= 2*population {
		_ = w.remove(ctx, pick(w.random, volumes))
	}
	_ = w.create(ctx, inWork(checker.Volumes, "n"+w.next()), volumeOf(database.Name, w.random.IntN(2) == 0), fields{})
}

func (w *workload) spec(resource string) fields {
	spec := fields{"note": w.next()}
	switch resource {
	case checker.Tickets:
		spec["owner"] = "workload"
		spec["expires"] = pick(w.random, []any{in(-time.Hour), in(2 * time.Second), in(3 * time.Second), in(5 * time.Second), in(24 * time.Hour), nil})
	case checker.Sessions:
		spec["idle"] = w.random.IntN(3) > 0
	case checker.Runs:
		spec["group"] = pick(w.random, []string{"a", "b"})
		spec["serial"] = w.serial.Add(1)
	}
	return spec
}

func in(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }

func podUsing(configMap string) fields {
	return fields{
		"containers": []any{fields{"name": "main", "image": "none"}},
		"volumes":    []any{fields{"name": "config", "configMap": fields{"name": configMap}}},
	}
}

// volumeOf is the metadata of a database's volume. One that lingers makes the cleanup wait for the rival.
func volumeOf(database string, lingers bool) fields {
	metadata := fields{"labels": fields{"database": database}}
	if lingers {
		metadata["finalizers"] = []any{rivalFinalizer}
	}
	return metadata
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
