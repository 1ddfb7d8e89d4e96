package yamldoc

import "go.yaml.in/yaml/v3"

// Size is that of a tree with its aliases written out.
type Size struct{ Values, Bytes, Depth int }

// Refusal is why a tree cannot be flattened.
type Refusal struct {
	At      *yaml.Node
	Message string
}

// Flattener rewrites the trees of one file in place, so that a reader meets no alias and no merge key.
// Keys that are repeated or are not text stay, for the reader to judge.
type Flattener struct {
	// Admit sees each node before those below it, and returns a message to refuse the tree.
	// Size is what the node adds, which for an alias is all that it names. Its depth counts from the root.
	Admit func(n *yaml.Node, size Size) string
	// Flaw is told of a merge key that names something other than maps.
	Flaw func(key *yaml.Node, message string)
	// BeforeMerge, if set, may change a mapping while it has only its own keys.
	BeforeMerge func(mapping *yaml.Node)

	total    Size
	anchored map[*yaml.Node]Size
}

// Flatten returns what the root of a document stands for.
func (f *Flattener) Flatten(root *yaml.Node) (*yaml.Node, *Refusal) {
	if f.anchored == nil {
		f.anchored = map[*yaml.Node]Size{}
	}
	flat, _, refusal := f.flatten(root, 0)
	return flat, refusal
}

func (f *Flattener) flatten(n *yaml.Node, level int) (_ *yaml.Node, depth int, _ *Refusal) {
	before, size, complete := f.total, Size{Values: 1, Bytes: len(n.Value)}, true
	if n.Kind == yaml.AliasNode {
		size, complete = f.anchored[n.Alias]
	}
	if !complete {
		return nil, 0, &Refusal{n, "runaway YAML aliases: *" + n.Value + " is an alias that contains itself"}
	}
	if message := f.Admit(n, Size{size.Values, size.Bytes, level + size.Depth}); message != "" {
		return nil, 0, &Refusal{n, message}
	}
	f.total.Values += size.Values
	f.total.Bytes += size.Bytes
	if n.Kind == yaml.AliasNode {
		return n.Alias, size.Depth, nil
	}
	for i, child := range n.Content {
		flat, below, refusal := f.flatten(child, level+1)
		if refusal != nil {
			return nil, 0, refusal
		}
		n.Content[i], depth = flat, max(depth, below+1)
	}
	if n.Kind == yaml.MappingNode && f.BeforeMerge != nil {
		f.BeforeMerge(n)
	}
	if Child(n, "<<") != nil {
		f.merge(n)
	}
	if n.Anchor != "" {
		f.anchored[n] = Size{f.total.Values - before.Values, f.total.Bytes - before.Bytes, depth}
	}
	return n, depth, nil
}

// merge replaces "<<" with the entries that it brings. A mapping's own keys win, and then those of earlier maps.
func (f *Flattener) merge(n *yaml.Node) {
	own := &yaml.Node{Kind: yaml.MappingNode}
	sources := []*yaml.Node{own}
	for key, value := range Entries(n) {
		if key.Tag != "!!merge" {
			own.Content = append(own.Content, key, value)
			continue
		}
		for _, source := range Elements(value) {
			if source.Kind != yaml.MappingNode {
				f.Flaw(key, "<< takes a map or a list of maps")
			}
			sources = append(sources, source)
		}
	}
	n.Content = nil
	givenBy := map[string]int{}
	for i, source := range sources {
		for key, value := range Entries(source) {
			if first, given := givenBy[key.Value]; !given || first == i {
				givenBy[key.Value], n.Content = i, append(n.Content, key, value)
			}
		}
	}
}
