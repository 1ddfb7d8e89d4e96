package rules

const (
	maxSetBytes        = 4 << 20
	maxRules           = 2000
	maxDepth           = 100
	maxExpressionBytes = 16 << 10
	// maxValues bounds the parser's memory, which 4 MiB of "[0,0,0" would take past 300 MiB.
	maxValues = 500_000
	// maxExpandedBytes bounds the text of a rule set once aliases are written out.
	maxExpandedBytes = 2 * maxSetBytes
	maxDiagnostics   = 500
)

const (
	tooManyBytes   = "the rules exceed the limit of 4 MiB"
	tooManyRules   = "the rules exceed the limit of 2,000 rules"
	tooDeep        = "nesting exceeds the limit of 100 levels"
	tooLong        = "the expression exceeds the limit of 16 KiB"
	tooManyValues  = "the rules exceed the limit of 500,000 YAML keys and values"
	runawayAliases = "runaway YAML aliases: written out, the rules exceed the limit of 500,000 keys and values or 8 MiB"
)

// estimateValues counts the punctuation that can start a YAML node, which is
// never much less than the number of nodes, without building any.
func estimateValues(text string) int {
	count := 0
	for i := range len(text) {
		blankFollows := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80
		switch c := text[i]; {
		case c == ',', c == '[', c == '{', c == '#':
			count++
		case c == '-' && blankFollows:
			count++
		case c == '?', c == ':':
			count += 2
		}
	}
	return count
}
