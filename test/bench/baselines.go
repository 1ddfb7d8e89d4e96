package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

// This program runs itself as `bench baseline NAME ARGS...`, so that a
// baseline has a process to itself, as tend has.
const baselineCommand = "baseline"

var baselines = map[string]func(args []string){
	"delete":    bareLoop(configMaps, bareDelete),
	"finalizer": bareLoop(configMaps, bareFinalizer),
	"condition": bareLoop(widgets, bareCondition),
	"watching":  watchingLoop,
	"sleep":     sleepingLoop,
	"confirm":   confirmingLoop,
	"apply":     bareApply,
	"informer":  plainInformer,
	"decode":    plainDecode,
	"list":      plainList,
}

func unlimitedConfig() *rest.Config {
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	config.QPS = -1
	return config
}

func dynamicClient() dynamic.Interface { return must(dynamic.NewForConfig(unlimitedConfig())) }

// idle keeps a finished baseline alive, to be measured and then killed.
func idle() { time.Sleep(time.Hour) }

// bareLoop lists a namespace and sends one request for each object. It keeps no watch and no log.
func bareLoop(resource schema.GroupVersionResource, send func(dynamic.ResourceInterface, *unstructured.Unstructured) error) func([]string) {
	return func(args []string) {
		client := dynamicClient().Resource(resource).Namespace(args[0])
		items := must(client.List(ctx, metav1.ListOptions{})).Items
		inParallel(len(items), func(i int) error { return send(client, &items[i]) })
		idle()
	}
}

// watchingLoop is the bare loop of deletes with tend's watch open. It discards the events undecoded.
func watchingLoop(args []string) {
	core := must(kubernetes.NewForConfig(unlimitedConfig())).CoreV1()
	now := must(core.ConfigMaps(args[0]).List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion
	events := must(core.RESTClient().Get().Namespace(args[0]).Resource("configmaps").Param("watch", "true").Param("resourceVersion", now).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Stream(ctx))
	go func() { must(io.Copy(io.Discard, events)) }()
	bareLoop(configMaps, bareDelete)(args)
}

func bareDelete(client dynamic.ResourceInterface, obj *unstructured.Unstructured) error {
	return client.Delete(ctx, obj.GetName(), metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())},
	})
}

func bareFinalizer(client dynamic.ResourceInterface, obj *unstructured.Unstructured) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"finalizers":["bench.test/hold"]}}`, obj.GetResourceVersion())
	_, err := client.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func bareCondition(client dynamic.ResourceInterface, obj *unstructured.Unstructured) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"conditions":[`+
		`{"type":"Checked","status":"True","reason":"Benchmark","message":"checked","observedGeneration":1,"lastTransitionTime":%q}]}}`,
		obj.GetResourceVersion(), time.Now().UTC().Format(time.RFC3339))
	_, err := client.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// plainInformer takes a namespace and a core resource, and prints how many objects it synced.
func plainInformer(args []string) {
	resource := schema.GroupVersionResource{Version: "v1", Resource: args[1]}
	informer := dynamicinformer.NewFilteredDynamicInformer(dynamicClient(), resource, args[0], 0, cache.Indexers{}, nil).Informer()
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	fmt.Printf("synced %d\n", len(informer.GetStore().ListKeys()))
	idle()
}

func plainDecode(args []string) {
	var list map[string]any
	check(json.Unmarshal(must(os.ReadFile(args[0])), &list))
	fmt.Printf("decoded %d\n", len(list["items"].([]any)))
}
