package expr

import "testing"

// Rules store these digests on objects: a change here restarts users' workloads.
func TestHashNeverChanges(t *testing.T) {
	for operand, want := range map[string]string{
		"'a'":                              "e34d1fb77f49bbb6",
		"null":                             "1b16b1df538ba12d",
		"object.?absent":                   "1b16b1df538ba12d",
		"3":                                "041625c207dd9ad6",
		"3.0":                              "041625c207dd9ad6",
		"'3'":                              "f7491fa3ebd18498",
		"[true, 0.5, now, duration('1s')]": "7f3beadf7d1756dc",
		"['ab', 'c']":                      "b5cc0819e9437274",
		"['a', 'bc']":                      "7ce2f7aff399b180",
		"object.metadata.labels":           "5052dd9f6c7a8592",
		"{'c': '3', 'b': '2', 'a': '1'}":   "5052dd9f6c7a8592",
	} {
		if got, err := sampleEval(t).Value(mustCompile(t, "hash("+operand+")", Scope{}, Any)); got != want || err != nil {
			t.Errorf("hash(%s) = %v, %v; want %s", operand, got, err, want)
		}
	}
}
