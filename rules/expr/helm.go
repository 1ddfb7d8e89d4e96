package expr

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"sigs.k8s.io/yaml"
)

// maxRelease bounds what a Secret of 1 MiB is unpacked to.
const maxRelease = 32 << 20

var documentStart = regexp.MustCompile(`(?m)^---`)

// helmObjects lists, as KIND/NAME, the manifest that a Helm release's Secret stores. That is what `helm uninstall` deletes.
func helmObjects(secret map[string]any) ref.Val {
	stored, has := mapAt(secret, "data")["release"].(string)
	if !has {
		return types.OptionalNone
	}
	// Helm encodes what it stores, and Kubernetes encodes that again.
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored))))
	var release struct{ Manifest string }
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxRelease)).Decode(&release) != nil {
		return types.NewErr("helmObjects(): data.release is not a Helm release of up to 32 MiB")
	}
	names := []string{}
	for _, document := range documentStart.Split(release.Manifest, -1) {
		var object manifestObject
		if yaml.Unmarshal([]byte(document), &object) != nil {
			return types.NewErr("helmObjects(): the release's manifest does not parse")
		}
		names = object.appendNames(names)
	}
	return types.OptionalOf(types.DefaultTypeAdapter.NativeToValue(names))
}

type manifestObject struct {
	Kind     string
	Metadata struct{ Name string }
	Items    []manifestObject
}

func (o manifestObject) appendNames(names []string) []string {
	for _, item := range o.Items {
		names = item.appendNames(names)
	}
	if o.Metadata.Name == "" {
		return names
	}
	return append(names, o.Kind+"/"+o.Metadata.Name)
}
