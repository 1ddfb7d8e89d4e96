package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 53)
	for _, c := range []struct{ release, values, want string }{
		{"frontend", "workers=1", "frontend"},
		{"shop", "workers=1", "shop-tend"},
		{"frontend", "nameOverride=tend", "frontend-tend"},
		{"frontend", "fullnameOverride=" + long, long},
	} {
		objects := (&release{name: c.release, namespace: "system"}).argoRender(t, "--set="+c.values)
		deployment := only(t, objects, "Deployment")
		if deployment.GetName() != c.want {
			t.Errorf("%+v gives %s", c, deployment.GetName())
		}
		wantText(t, testenv.JSON(t, deployment), `"--instance=`+c.want+`"`)
		for _, obj := range objects {
			if obj.GetKind() == "Job" && len(obj.GetName()) > 63 {
				t.Errorf("the name %s is too long for a Job", obj.GetName())
			}
		}
	}
}

func TestOptionsOfTheController(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"workers=1":                               `"env":[{"name":"GOMEMLIMIT","value":"483183820"}]`,
		"resources.limits.memory=1.5G":            `"value":"1350000000"`,
		"resources.limits.memory=2000000000":      `"value":"1800000000"`,
		"env[0].name=GOMEMLIMIT,env[0].value=off": `"env":[{"name":"GOMEMLIMIT","value":"off"}]`,
		"extraArgs={--qps=7}":                     `"--qps=7"]`,
		"rulesSelector.b=x,rulesSelector.a=z":     `"--configmap-selector=a=z,b=x"`,
	} {
		wantText(t, testenv.JSON(t, only(t, render(t, "--set="+values), "Deployment")), want)
	}
}

func TestOptionsOfTheHooks(t *testing.T) {
	t.Parallel()
	if slices.ContainsFunc(render(t, "--set=hooks.enabled=false"), isHook) {
		t.Error("hooks.enabled=false leaves hooks")
	}
	wantFailure(t, template(t, "--set=hooks.enabled=null"), "enabled")
	// Under --reuse-values, a release of an older chart lacks the newer values.
	objects := render(t, "--set=dashboard=null,extraArgs=null,rulesSelector=null,nameOverride=null",
		"--set=podLabels.mesh=in,podAnnotations.mesh=in,hooks.podLabels.mesh=out,hooks.podAnnotations.mesh=out")
	var got []string
	for _, obj := range objects {
		if pod := testenv.Field(obj, "spec", "template", "metadata"); pod != nil {
			text := testenv.JSON(t, pod)
			got = append(got, obj.GetKind()+strings.Repeat(" out", strings.Count(text, `"mesh":"out"`))+strings.Repeat(" uninjected", strings.Count(text, "/inject")))
		}
	}
	const job = "Job out out uninjected uninjected"
	if want := []string{"Deployment", job, job}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnImageTagMayBeDigits(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--set=image.tag=1234567": "1234567", "--set-json=image.tag=20260131093000": "20260131093000", "--set=image.tag=0012345": "0012345",
	} {
		wantText(t, testenv.JSON(t, only(t, render(t, flag), "Deployment")), ":"+want+`"`)
	}
	wantFailure(t, template(t, "--set-json=image.tag=1.10"), "tag")
}
