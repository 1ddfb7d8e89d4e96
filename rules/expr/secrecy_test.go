package expr

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func secretEval(t *testing.T) *Eval {
	secret := decode(t, `{"kind": "Secret", "metadata": {"name": "db", "annotations": {"a": "b", "kapp.k14s.io/original": "cHc="}}, "data": {"k": "cHc="}}`)
	return NewEval(Inputs{Object: secret, Related: func(string) ([]map[string]any, error) { return []map[string]any{secret}, nil }})
}

func TestJustThePartsThatComeFromASecretAreHidden(t *testing.T) {
	scope := Scope{Related: []string{"s", "public"}, SecretLookups: []string{"s"}}
	scope.Variables = map[string]*Expr{"pairs": mustCompile(t, `related.s.map(s, {'name': s.metadata.name, 'pw': s.data.k})`, scope, Any)}
	for source, want := range map[string]string{
		`object.data`:               `{"k":"#"}`,
		`object.metadata`:           `{"annotations":{"a":"b","kapp.k14s.io/original":"#"},"name":"db"}`,
		`object.data.map(key, key)`: `["k"]`,
		`object.data.transformList(key, value, [key, 1])`: `[["k",1]]`,
		`object.data.transformList(key, value, value)`:    `["#"]`,
		`variables.pairs`: `[{"name":"db","pw":"#"}]`,
		`variables.pairs.filter(p, p.pw != '')[0].name`:      `"db"`,
		`related.public[0].data.k`:                           `"cHc="`,
		`[size(object.data), object.data.k.startsWith('c')]`: `[1,true]`,
		`object.?data.other.orValue(object.data.k)`:          `"#"`,
		`{object.data.k: 1}`:                                 `"#"`,
		`{'cHc=': 'x'}[object.data.k]`:                       `"#"`,
		`object.data.?k.optMap(v, base64.decode(v))`:         `"#"`,
		`toJson(related.s)`:                                  `"#"`,
		`hash(object.data)`:                                  `"#"`,
		`reveal(string(base64.decode(object.data.k)))`:       `"pw"`,
	} {
		template, err := CompileText("${"+source+"}", scope, "")
		if err != nil {
			t.Fatal(err)
		}
		shown, err := secretEval(t).Shown(template, nil)
		text, _ := json.Marshal(shown)
		if got := strings.ReplaceAll(string(text), HiddenText, "#"); err != nil || got != want {
			t.Errorf("%s shows as %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestANameTakesADigestButNoSecret(t *testing.T) {
	for source, allowed := range map[string]bool{"object.data.k": false, "hash(object.data)": true, "reveal(object.data.k)": true, "object.metadata.name": true} {
		template, _ := CompileText("x-${"+source+"}", Scope{}, "")
		if _, err := secretEval(t).Name("the name", template, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestSecretsInValuesThatDoubleAreFollowedAtOnce(t *testing.T) {
	variables := []string{"v0", "object.data.k"}
	for i := range 40 {
		variables = append(variables, fmt.Sprint("v", i+1), fmt.Sprintf("dyn({'a': variables.v%d, 'b': variables.v%[1]d})", i))
	}
	if e := mustCompile(t, "variables.v40.a", scopeWith(t, variables...), Any); e.Secrecy(Exposure{Object: true}) != Secret {
		t.Error("the secret is lost")
	}
}
