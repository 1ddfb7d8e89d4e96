package yamldoc

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

const maxDiagnostics = 500

// Report collects the errors and warnings about some files.
type Report struct {
	// File is the one that nodes are taken to be in. Rule names the rule that they are in, if any.
	File *File
	Rule string
	// OverLimit ends the reading early: what is past a limit is not worth more time.
	OverLimit bool

	errors, warnings collector
	// flaws are faults of the YAML itself. They wait to be reported until the rule they are in is known.
	flaws map[*yaml.Node]*flaw
	// dropped keeps flawed keys attached to their mapping.
	dropped map[*yaml.Node][]*yaml.Node
}

type flaw struct {
	file     *File
	message  string
	reported bool
}

// Position is where the user sees n.
func (r *Report) Position(n *yaml.Node) Position {
	position, _ := r.File.Locate(n.Line, n.Column)
	return position
}

func (r *Report) add(to *collector, line, column int, message string) {
	position, source := r.File.Locate(line, column)
	to.add(Diagnostic{Position: position, Rule: r.Rule, Message: message, Source: source}, r.File.order)
}

// ErrorAt reports an error at a line and column of the file.
func (r *Report) ErrorAt(line, column int, message string) { r.add(&r.errors, line, column, message) }

// Errorf reports an error at n, unless the YAML there is at fault: that is then the cause.
func (r *Report) Errorf(n *yaml.Node, format string, args ...any) {
	if !r.Flawed(n) {
		r.ErrorAt(n.Line, n.Column, fmt.Sprintf(format, args...))
	}
}

// Warnf reports a warning at n.
func (r *Report) Warnf(n *yaml.Node, format string, args ...any) {
	r.add(&r.warnings, n.Line, n.Column, fmt.Sprintf(format, args...))
}

// Exceed reports the first limit that is exceeded.
func (r *Report) Exceed(n *yaml.Node, message string) {
	if !r.OverLimit {
		r.ErrorAt(n.Line, n.Column, message)
	}
	r.OverLimit = true
}

// Succeeds reports whether read found no error, so that checks which build on it can be skipped.
func (r *Report) Succeeds(read func()) bool {
	before := r.errors.count
	read()
	return r.errors.count == before
}

// Full reports whether no more errors will be shown.
func (r *Report) Full() bool { return r.errors.omitted }

// Result returns the warnings or, if there are any, the errors as a Diagnostics.
func (r *Report) Result() (warnings []Diagnostic, err error) {
	if !r.OverLimit {
		r.Rule = ""
		for n := range r.flaws {
			r.reportFlaw(n)
		}
	}
	if r.errors.count > 0 {
		return nil, r.errors.sorted()
	}
	return r.warnings.sorted(), nil
}

func (r *Report) flaw(n *yaml.Node, message string) {
	if r.flaws == nil {
		r.flaws, r.dropped = map[*yaml.Node]*flaw{}, map[*yaml.Node][]*yaml.Node{}
	}
	if len(r.flaws) < maxDiagnostics {
		r.flaws[n] = &flaw{file: r.File, message: message}
	}
}

// Flawed reports whether the YAML at n is at fault. If so, that counts as an error of what is being read.
func (r *Report) Flawed(n *yaml.Node) bool {
	if r.flaws[n] != nil {
		r.errors.count++
	}
	return r.flaws[n] != nil
}

// ReportFlaws reports the flaws within root as the current rule's.
func (r *Report) ReportFlaws(root *yaml.Node) {
	if len(r.flaws) == 0 {
		return
	}
	Walk(root, func(n *yaml.Node) {
		r.reportFlaw(n)
		for _, key := range r.dropped[n] {
			r.reportFlaw(key)
		}
	})
}

func (r *Report) reportFlaw(n *yaml.Node) {
	if f := r.flaws[n]; f != nil && !f.reported {
		f.reported, r.File = true, f.file
		r.ErrorAt(n.Line, n.Column, f.message)
	}
}

// collector lists diagnostics, each once.
type collector struct {
	order map[Diagnostic]int
	list  Diagnostics
	// count includes repeats and those past maxDiagnostics.
	count   int
	omitted bool
}

func (c *collector) add(d Diagnostic, source int) {
	c.count++
	if len(c.list) == maxDiagnostics {
		c.omitted = true
		return
	}
	key := d
	key.Source = ""
	if _, repeated := c.order[key]; repeated {
		return
	}
	if c.order == nil {
		c.order = map[Diagnostic]int{}
	}
	c.order[key] = source
	c.list = append(c.list, d)
}

func (c *collector) sorted() Diagnostics {
	slices.SortStableFunc(c.list, func(a, b Diagnostic) int {
		a.Source, b.Source = "", ""
		return cmp.Or(cmp.Compare(c.order[a], c.order[b]), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if c.omitted {
		return append(c.list, Diagnostic{Message: fmt.Sprintf("and more: only %d are shown", maxDiagnostics)})
	}
	return c.list
}
