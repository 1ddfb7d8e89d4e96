// Package historyname names the ConfigMaps of an instance's history. They are few and fixed, so that RBAC can name them.
package historyname

import "strconv"

const fullPages = 8

// Current names the page that takes new receipts.
func Current(instance string) string { return instance + "-history" }

// Full names the place of a page once it is full. It replaces the oldest.
func Full(instance string, page int) string {
	return Current(instance) + "-" + strconv.Itoa(page%fullPages)
}

// All lists the current page, and then the others.
func All(instance string) []string {
	names := []string{Current(instance)}
	for page := range fullPages {
		names = append(names, Full(instance, page))
	}
	return names
}
