package rbac

import "strconv"

// The ConfigMaps of an instance's history are few and fixed, so that a Role can name them.
const fullPages = 8

// CurrentHistory names the page that takes new receipts.
func CurrentHistory(instance string) string { return instance + "-history" }

// FullHistory names the place of a page once it is full. It replaces the oldest.
func FullHistory(instance string, page int) string {
	return CurrentHistory(instance) + "-" + strconv.Itoa(page%fullPages)
}

// HistoryNames lists the current page, and then the others.
func HistoryNames(instance string) []string {
	names := []string{CurrentHistory(instance)}
	for page := range fullPages {
		names = append(names, FullHistory(instance, page))
	}
	return names
}
