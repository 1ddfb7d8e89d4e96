package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubetend/tend/cmd/internal/printers"
	"github.com/kubetend/tend/engine/sim"
)

// shownOnTerminal bounds the findings of one recipe, so that the totals stay near the top of the scrollback.
const shownOnTerminal = 10

const filesCaveat = "Only the given objects were seen: what is used by an object that they leave out looks unused."

// scanSummary is a scan, and what to say after it.
type scanSummary struct {
	*sim.ScanResult
	groupBy   string
	fromFiles bool
	advice    string
	next      []string
}

type findingGroup struct {
	name     string
	findings []sim.Finding
}

// groupFindings puts the largest group first, and in each the largest and then the oldest object.
func groupFindings(findings []sim.Finding, nameOf func(sim.Finding) string) (groups []findingGroup) {
	place := map[string]int{}
	for _, f := range findings {
		name := nameOf(f)
		if _, known := place[name]; !known {
			place[name], groups = len(groups), append(groups, findingGroup{name: name})
		}
		groups[place[name]].findings = append(groups[place[name]].findings, f)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.findings, func(a, b sim.Finding) int {
			return cmp.Or(cmp.Compare(bytesOf(b), bytesOf(a)), a.Created.Compare(b.Created))
		})
	}
	slices.SortFunc(groups, func(a, b findingGroup) int {
		return cmp.Or(len(b.findings)-len(a.findings), cmp.Compare(a.name, b.name))
	})
	return groups
}

func byRecipe(findings []sim.Finding) []findingGroup {
	return groupFindings(findings, func(f sim.Finding) string { return f.Recipe })
}

func bytesOf(f sim.Finding) int64 {
	size, _ := resource.ParseQuantity(f.Size) // What has no size counts as none.
	return size.Value()
}

// storage adds up the sizes, to a tenth of the largest unit. It is empty for none.
func storage(findings []sim.Finding) string {
	var total float64
	for _, f := range findings {
		total += float64(bytesOf(f))
	}
	if total <= 0 {
		return ""
	}
	units := []string{"", "Ki", "Mi", "Gi", "Ti", "Pi"}
	for ; total >= 1024 && len(units) > 1; units = units[1:] {
		total /= 1024
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", total), ".0") + units[0]
}

func totalRows(groups []findingGroup) (rows [][]string) {
	for _, g := range groups {
		rows = append(rows, []string{g.name, strconv.Itoa(len(g.findings)), storage(g.findings)})
	}
	return rows
}

func (s scanSummary) unverified() findingGroup {
	return groupFindings(s.Unverified, func(sim.Finding) string { return "unverified, which no recipe removes" })[0]
}

func (s scanSummary) labelRows() [][]string {
	if s.groupBy == "" {
		return nil
	}
	return totalRows(groupFindings(s.Findings, func(f sim.Finding) string { return cmp.Or(f.Group, "(none)") }))
}

func (s scanSummary) total() string {
	text := "Found nothing"
	if len(s.Findings) > 0 {
		text = "Found " + strconv.Itoa(len(s.Findings))
	}
	text += " in " + counted(s.Objects, "object")
	if size := storage(s.Findings); size != "" {
		text += ", with " + size + " of storage"
	}
	if len(s.Unverified) > 0 {
		text += ", and " + strconv.Itoa(len(s.Unverified)) + " unverified"
	}
	if len(s.Skipped) > 0 {
		return text + ". Some things were skipped, so there may be more. Nothing was changed."
	}
	return text + ". Nothing was changed."
}

// gap is what some recipes could not see, for one kind of reason.
type gap struct{ what, recipes, reason string }

func (s scanSummary) gaps() (gaps []gap) {
	type cause struct {
		recipes string
		whole   bool
	}
	names, first := map[cause][]string{}, map[cause]string{}
	var causes []cause
	for _, skipped := range s.Skipped {
		c, name := cause{strings.Join(skipped.Recipes, ", "), skipped.Name == ""}, skipped.Type
		if !c.whole {
			name += " " + strings.TrimPrefix(skipped.Namespace+"/"+skipped.Name, "/")
		}
		if names[c] == nil {
			causes, first[c] = append(causes, c), skipped.Reason
		}
		names[c] = append(names[c], name)
	}
	for _, c := range causes {
		gaps = append(gaps, gap{firstFew(names[c], 6), c.recipes, first[c]})
	}
	return gaps
}

func (r *report) scanTable(s scanSummary, width int) {
	groups := byRecipe(s.Findings)
	for _, g := range groups {
		r.findings(g, width)
		r.Line("")
	}
	if len(s.Unverified) > 0 {
		r.findings(s.unverified(), width)
		r.Line("")
	}
	for _, gap := range s.gaps() {
		r.Wrapped("Skipped: ", gap.what, width)
		r.Wrapped("  needed by: ", gap.recipes, width)
		r.Wrapped("  because: ", printers.Printable(gap.reason), width)
		r.Line("")
	}
	if rows := s.labelRows(); rows != nil {
		r.Table(printers.Table{Rows: append([][]string{{strings.ToUpper(s.groupBy), "FOUND", "STORAGE"}}, rows...), Width: width})
		r.Line("")
	}
	if len(groups) > 0 {
		r.Table(printers.Table{Rows: append([][]string{{"RECIPE", "FOUND", "STORAGE"}}, totalRows(groups)...), Width: width})
		r.Line("")
	}
	r.Wrapped("", s.total(), width)
	if s.fromFiles {
		r.Wrapped("", filesCaveat, width)
	}
	r.Wrapped("", s.advice, width)
	for _, command := range s.next {
		r.Line("  %s", command)
	}
}

// findings lists those of one recipe. A reason that all share goes in the heading.
func (r *report) findings(g findingGroup, width int) {
	reason := g.findings[0].Reason
	shared := !slices.ContainsFunc(g.findings, func(f sim.Finding) bool { return f.Reason != reason })
	if shared {
		r.Wrapped(g.name+": ", printers.Printable(reason), width)
	} else {
		r.Line("%s:", g.name)
	}
	shown := g.findings
	if width > 0 && len(shown) > shownOnTerminal+1 {
		shown = shown[:shownOnTerminal]
	}
	var rows [][]string
	for _, f := range shown {
		row := []string{f.Object(), f.Age + " old"}
		if g.findings[0].Size != "" {
			row = append(row, f.Size)
		}
		if !shared {
			row = append(row, f.Reason)
		}
		rows = append(rows, row)
	}
	r.Table(printers.Table{Rows: rows, Indent: "  ", Width: width})
	if len(shown) < len(g.findings) {
		r.Line("  and %d more, which a pipe or -o json shows", len(g.findings)-len(shown))
	}
}

func (r *report) scanMarkdown(s scanSummary) {
	r.Line("### tend scan")
	r.Paragraph(s.total())
	if s.fromFiles {
		r.Paragraph(filesCaveat)
	}
	groups := byRecipe(s.Findings)
	r.MarkdownTable("By recipe", []string{"recipe", "found", "storage"}, totalRows(groups))
	r.MarkdownTable("By "+printers.Code(s.groupBy), []string{"value", "found", "storage"}, s.labelRows())
	var skipped [][]string
	for _, gap := range s.gaps() {
		skipped = append(skipped, []string{gap.what, gap.recipes, gap.reason})
	}
	r.MarkdownTable("Skipped", []string{"what", "needed by", "because"}, skipped)
	if len(s.Unverified) > 0 {
		groups = append(groups, s.unverified())
	}
	for _, g := range groups {
		var rows [][]string
		for _, f := range g.findings {
			rows = append(rows, []string{f.Object(), f.Age, f.Size, f.Reason})
		}
		r.MarkdownTable(g.name, []string{"object", "age", "size", "reason"}, rows)
	}
	r.Paragraph(s.advice)
	r.Line("")
	for _, command := range s.next {
		r.Line("- %s", printers.Code(command))
	}
}
