package state

import "time"

// LastGoodKey is the key, under binaryData, of the gzipped LastGood.
const LastGoodKey = "rules.json.gz"

// LastGoodName names the ConfigMap that holds an instance's LastGood.
func LastGoodName(instance string) string { return instance + "-last-good" }

// LastGood has the last valid rules of each ConfigMap.
type LastGood struct {
	Version int `json:"version"`
	// RulesDigest is that of all rules in force. If the state has another, some process has run without storing this.
	RulesDigest string `json:"rulesDigest"`
	// Sets has the files of each ConfigMap, by NAMESPACE/NAME.
	Sets map[string][]RulesFile `json:"sets"`
	// Lingering has the rules that have left their sets, and still run their cleanups.
	Lingering []Departure `json:"lingering,omitempty"`
}

// Departure names some rules of a set's former text.
type Departure struct {
	Rules []string    `json:"rules"`
	Until time.Time   `json:"until"`
	Files []RulesFile `json:"files"`
}

// RulesFile is one key of a ConfigMap.
type RulesFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Newest implements Document.
func (LastGood) Newest() int { return 1 }
