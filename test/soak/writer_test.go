package soak

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/test/soak/checker"
)

// workNamespace holds the workload, and starts the names of the namespaces that faults delete.
const workNamespace = "work"

var kinds = map[string]string{
	checker.Tickets: "Ticket", checker.Sessions: "Session", checker.Runs: "Run",
	checker.Databases: "Database", checker.Volumes: "Volume", checker.Tunnels: "Tunnel",
	checker.ConfigMaps: "ConfigMap", checker.Pods: "Pod", checker.Deployments: "Deployment",
	checker.Claims: "Claim", checker.Backups: "Backup", checker.Exports: "Export", checker.Builds: "Build",
	checker.Reports: "Report", checker.Teams: "Team", checker.Seats: "Seat",
	checker.Projects: "Project", checker.Desks: "Desk", checker.Accounts: "Account", checker.Previews: "Preview",
	checker.StatefulSets: "StatefulSet", checker.VolumeClaims: "PersistentVolumeClaim",
}

func typeOf(resource string) schema.GroupVersionResource {
	group := checker.Group
	switch resource {
	case checker.ConfigMaps, checker.Pods, checker.VolumeClaims:
		group = ""
	case checker.Deployments, checker.StatefulSets:
		group = "apps"
	case checker.Backups:
		group = backupGroup
	}
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}
}

func inWork(resource, name string) checker.Key {
	return checker.Key{Resource: resource, Namespace: workNamespace, Name: name}
}

// fields is part of a Kubernetes object.
type fields = map[string]any

var errAbsent = errors.New("no such object")

// writer makes every write to the campaign's objects but those of tend and the neighbours' tools. Each names the version
// that it changes and does change it, which lets the checker tell it from one of tend's.
type writer struct {
	client  dynamic.Interface
	history *history
	// pause is held to restart the API server or take a record, so that no write of ours misses the audit log.
	pause  sync.RWMutex
	serial atomic.Int64
	// accepted counts the writes that the API server has carried out.
	accepted atomic.Int64
}

func (w *writer) next() string { return strconv.FormatInt(w.serial.Add(1), 10) }

func (w *writer) resource(key checker.Key) dynamic.ResourceInterface {
	return w.client.Resource(typeOf(key.Resource)).Namespace(key.Namespace)
}

// create makes an object that the rules match, unless metadata says otherwise.
func (w *writer) create(ctx context.Context, key checker.Key, metadata, spec fields) error {
	object := &checker.Object{Object: fields{"metadata": metadata}}
	if metadata == nil {
		object.Object["metadata"] = fields{"labels": fields{"managed": "true"}}
	}
	if spec != nil {
		object.Object["spec"] = spec
	}
	object.SetGroupVersionKind(typeOf(key.Resource).GroupVersion().WithKind(kinds[key.Resource]))
	object.SetName(key.Name)
	w.pause.RLock()
	defer w.pause.RUnlock()
	_, err := w.resource(key).Create(ctx, object, metav1.CreateOptions{})
	return w.count(err)
}

// patch applies the merge patch that edit derives from the object's latest version.
func (w *writer) patch(ctx context.Context, key checker.Key, edit func(*checker.Object) fields, subresource ...string) error {
	w.pause.RLock()
	defer w.pause.RUnlock()
	current := w.history.get(key)
	if current == nil {
		return errAbsent
	}
	patch := edit(current)
	metadata := section(patch, "metadata")
	metadata["resourceVersion"] = current.GetResourceVersion()
	section(metadata, "annotations")[checker.Group+"/write"] = w.next()
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = w.resource(key).Patch(ctx, key.Name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	return w.count(err)
}

// set applies a merge patch that does not depend on the object.
func (w *writer) set(ctx context.Context, key checker.Key, patch fields) error {
	return w.patch(ctx, key, func(*checker.Object) fields { return patch })
}

func (w *writer) remove(ctx context.Context, key checker.Key) error {
	w.pause.RLock()
	defer w.pause.RUnlock()
	current := w.history.get(key)
	if current == nil {
		return errAbsent
	}
	return w.count(w.resource(key).Delete(ctx, key.Name, *metav1.NewRVDeletionPrecondition(current.GetResourceVersion())))
}

func (w *writer) count(err error) error {
	if err == nil {
		w.accepted.Add(1)
	}
	return err
}

func section(parent fields, name string) fields {
	child, found := parent[name].(fields)
	if !found {
		child = fields{}
		parent[name] = child
	}
	return child
}
