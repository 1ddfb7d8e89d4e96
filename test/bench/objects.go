package main

import (
	"fmt"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nameOf sorts as the numbers do.
func nameOf(i int) string { return fmt.Sprintf("object-%06d", i) }

func meta(i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        nameOf(i),
		Labels:      map[string]string{"app.kubernetes.io/name": fmt.Sprint("app-", i%500), "team": fmt.Sprint("team-", i%10)},
		Annotations: map[string]string{"bench.test/serial": strconv.Itoa(i)},
	}
}

func configMap(i int) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: meta(i), Data: map[string]string{"setting": fmt.Sprint("value-", i)}}
}

// podUsing is a small Pod that mounts one ConfigMap.
func podUsing(i, configMap int) *corev1.Pod {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: nameOf(configMap)}}
	return &corev1.Pod{ObjectMeta: meta(i), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "app:1"}},
		Volumes:    []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: source}}},
	}}
}

// fullPod is about 5 KB of JSON once the server has added defaults and managed fields.
func fullPod(i int) *corev1.Pod {
	pod := podUsing(i, i)
	pod.Spec.Containers = []corev1.Container{container("main", i), container("proxy", i)}
	return pod
}

func container(name string, i int) corev1.Container {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	c := corev1.Container{
		Name:         name,
		Image:        fmt.Sprintf("shop/%s:1.%d", name, i%500),
		Args:         []string{"--port=8080", "--config=/etc/config/setting"},
		Ports:        []corev1.ContainerPort{{Name: name, ContainerPort: 8080}},
		Resources:    corev1.ResourceRequirements{Limits: limits, Requests: limits},
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/config"}},
	}
	for n := range 8 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: fmt.Sprintf("value-%d-of-%s", n, nameOf(i))})
	}
	return c
}

// jobTTL is how long a finished Job is kept, by tend's rule and by the Job's own field.
const jobTTL = time.Hour

func job(i int) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: meta(i), Spec: batchv1.JobSpec{
		TTLSecondsAfterFinished: new(int32(jobTTL.Seconds())),
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: "task:1"}},
		}},
	}}
}

func finishedAt(instant time.Time) batchv1.JobStatus {
	at := metav1.NewTime(instant)
	status := batchv1.JobStatus{StartTime: &at, CompletionTime: &at, Succeeded: 1}
	for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: at})
	}
	return status
}
