package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

func (c *checker) schemaOf(ctx context.Context, rule *rules.Rule, t *kube.Type) (fieldSchema, bool) {
	root, err := c.schemas.root(ctx, t)
	if err != nil {
		note(&c.warnings, rule, rule.Position, "the fields of %s were not checked: %v", t, err)
	}
	return root, err == nil
}

// checkFields warns of each path that none of the types has: a rule on several may well read what only one has.
func (c *checker) checkFields(ctx context.Context, rule *rules.Rule, prefix string, read *expr.Fields, types []*kube.Type, except map[string]bool) {
	if read == nil || len(types) == 0 {
		return
	}
	var roots []fieldSchema
	var names []string
	for _, t := range types {
		root, ok := c.schemaOf(ctx, rule, t)
		if !ok {
			return
		}
		roots, names = append(roots, root), append(names, t.String())
	}
	unknownFields(prefix, read, roots, func(path, advice string) {
		for skipped := range except {
			if skipped == path || strings.HasPrefix(skipped, path+".") {
				return
			}
		}
		note(&c.warnings, rule, rule.Position, "%s is not a field of %s%s", path, strings.Join(names, " or "), advice)
	})
}

func unknownFields(prefix string, read *expr.Fields, schemas []fieldSchema, report func(path, advice string)) {
	for _, key := range slices.Sorted(maps.Keys(read.Children)) {
		var below []fieldSchema
		var declared []string
		for _, schema := range schemas {
			if child, stored := schema.child(key); stored {
				below = append(below, child)
			} else if len(schema.Properties) == 0 && schema.Type == "object" {
				// This is how built-in types publish raw JSON.
				below = append(below, child)
			}
			declared = slices.AppendSeq(declared, maps.Keys(schema.Properties))
		}
		if len(below) == 0 {
			report(prefix+key, didYouMean(key, declared))
			continue
		}
		unknownFields(prefix+key+".", read.Children[key], below, report)
	}
}

func didYouMean(word string, candidates []string) string {
	best, bestDistance := "", min(3, 1+len(word)/4)+1
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
