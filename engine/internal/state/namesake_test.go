package state

import (
	"encoding/json"
	"testing"
)

func TestAMarkSaysWhoseItIs(t *testing.T) {
	opensWhole[Progress](t, "testdata/v2/annotation-in.json")
	for text, others := range map[string]bool{
		Progress{In: "there", Done: []string{"a"}}.Annotation():                                             true,
		Applied{In: "there", For: "x"}.String():                                                             true,
		Progress{In: "here", Done: []string{"a"}}.Annotation():                                              false,
		Applied{For: "x"}.String():                                                                          false,
		Progress{Saved: map[string]json.RawMessage{"a": []byte("1"), "in": []byte(`"there"`)}}.Annotation(): false,
	} {
		if OfAnother(text, "here") != others || OfAnother(text, "") {
			t.Errorf("%s is taken for the wrong instance's", text)
		}
	}
}
