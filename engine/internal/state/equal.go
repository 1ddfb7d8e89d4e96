package state

import "reflect"

// EqualJSON takes 1 and 1.0 for the same.
func EqualJSON(a, b any) bool {
	return reflect.DeepEqual(a, b) || a != nil && b != nil && HashJSON(a) == HashJSON(b)
}
