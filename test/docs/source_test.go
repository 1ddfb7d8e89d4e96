package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	tables "github.com/yuin/goldmark/extension/ast"

	"github.com/kubetend/tend/test/testenv"
)

const module = "github.com/kubetend/tend/"

// parseGo returns the test files, or all the others, under some folders, by their names in the checkout.
func parseGo(t *testing.T, tests bool, folders ...string) map[string]*ast.File {
	files := map[string]*ast.File{}
	for _, folder := range folders {
		testenv.Must(t, fs.WalkDir(os.DirFS(inCheckout()), folder, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && path.Ext(name) == ".go" && strings.HasSuffix(name, "_test.go") == tests {
				files[name], err = parser.ParseFile(token.NewFileSet(), inCheckout(name), nil, parser.SkipObjectResolution)
			}
			return err
		}))
	}
	return files
}

func imports(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	return paths
}

var testName = regexp.MustCompile(`\b(Test|Fuzz|Benchmark)[A-Z]\w*`)

func TestCitedTestsExist(t *testing.T) {
	t.Parallel()
	declared := map[string]bool{}
	for _, file := range parseGo(t, true, "cmd", "engine", "rules", "test") {
		for _, declaration := range file.Decls {
			if function, is := declaration.(*ast.FuncDecl); is {
				declared[function.Name.Name] = true
			}
		}
	}
	for _, p := range readPages(t) {
		for _, name := range testName.FindAllString(string(p.source), -1) {
			if !declared[name] {
				t.Errorf("%s: there is no %s", p.name, name)
			}
		}
	}
}

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	t.Parallel()
	var order []string
	architecture := readPage(t, "docs/architecture.md")
	for _, table := range all[*tables.Table](architecture.tree) {
		if architecture.plain(table.FirstChild().FirstChild()) == "package" {
			for _, row := range all[*tables.TableRow](table) {
				order = append(order, architecture.code(row.FirstChild())...)
			}
		}
	}
	found := map[string]bool{}
	for name, file := range parseGo(t, false, "cmd", "engine", "examples", "rules") {
		found[path.Dir(name)] = true
		place := slices.Index(order, path.Dir(name))
		if place < 0 {
			t.Fatalf("%s is not in the table of %s", path.Dir(name), architecture.name)
		}
		for _, imported := range imports(file) {
			if own, is := strings.CutPrefix(imported, module); is && slices.Index(order, own) <= place {
				t.Errorf("%s imports %s, which is not below it", name, own)
			}
		}
	}
	for _, listed := range order {
		if !found[listed] {
			t.Errorf("%s lists %s, which is not a package", architecture.name, listed)
		}
	}
}

var (
	clientPackage = regexp.MustCompile(`^(k8s\.io/client-go|k8s\.io/utils/clock|sigs\.k8s\.io/controller-runtime|net/http|net$|os/exec)`)
	clockFunction = regexp.MustCompile(`^((time|metav1)\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|context\.With(Timeout|Deadline)\w*)$`)
)

func TestThePlannerHasNoClientAndNoClock(t *testing.T) {
	t.Parallel()
	// It times evaluations in order to end runaway ones. No result sees that time.
	const stopwatch = "rules/expr/deadline.go"
	pure := []string{
		"rules", "examples",
		"engine/internal/plan", "engine/internal/verb", "engine/internal/guard", "engine/internal/rank", "engine/internal/change",
		"engine/internal/removal", "engine/internal/view", "engine/internal/bind", "engine/internal/children", "engine/internal/progress", "engine/internal/poll",
		"engine/internal/holds", "engine/internal/index", "engine/internal/kube", "engine/internal/state",
	}
	for name, file := range parseGo(t, false, pure...) {
		for _, imported := range imports(file) {
			own, isOwn := strings.CutPrefix(imported, module)
			if clientPackage.MatchString(imported) || isOwn && !slices.Contains(pure, own) && !strings.HasPrefix(own, "rules/") && own != "examples" {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		for node := range ast.Preorder(file) {
			if selector, is := node.(*ast.SelectorExpr); is && name != stopwatch {
				if from, is := selector.X.(*ast.Ident); is && clockFunction.MatchString(from.Name+"."+selector.Sel.Name) {
					t.Errorf("%s uses %s.%s", name, from.Name, selector.Sel.Name)
				}
			}
		}
	}
}
