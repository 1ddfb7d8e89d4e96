package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
	"mvdan.cc/sh/v3/syntax"
)

// flags maps each spelling of a flag to the default that --help states.
type flags map[string]string

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+) {2,}[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+).*?(?:\(default "?([^")]+)"?\))?$`)
)

// readHelp returns the flags of each command; those that all take are under "".
func readHelp(t *testing.T) map[string]flags {
	d, commands := newDesk(t), map[string]flags{}
	read := func(command string) string {
		help := d.run(t, "tend "+command+" --help")
		commands[command] = flags{}
		for _, found := range helpFlag.FindAllStringSubmatch(help[max(0, strings.Index(help, "\nFlags:")):], -1) {
			commands[command][found[1]], commands[command][found[2]] = found[3], found[3]
		}
		delete(commands[command], "")
		return help
	}
	root := read("")
	for _, found := range helpCommand.FindAllStringSubmatch(root, -1) {
		read(found[1])
	}
	if _, found := commands["plan"]["--until"]; !found {
		t.Fatalf("cannot make out the commands and flags in:\n%s", root)
	}
	return commands
}

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	commands := readHelp(t)
	t.Run("that pages use exist", func(t *testing.T) {
		for _, p := range readPages(t) {
			for _, b := range p.blocks() {
				if b.language == "sh" {
					for _, args := range tendCalls(t, b) {
						checkCall(t, b.where, commands, args)
					}
				}
			}
			for _, span := range p.code(p.tree) {
				if args, found := strings.CutPrefix(span, "tend "); found {
					checkCall(t, p.name, commands, strings.Fields(args))
				}
			}
		}
	})
	t.Run("are all in the reference", func(t *testing.T) { checkReference(t, commands) })
}

// tendCalls returns the arguments of each call of tend in a script. A word that is not literal is empty.
func tendCalls(t *testing.T, script block) (calls [][]string) {
	tree, err := syntax.NewParser().Parse(strings.NewReader(script.text), script.where)
	if err != nil {
		t.Error(err)
		return nil
	}
	syntax.Walk(tree, func(node syntax.Node) bool {
		if call, is := node.(*syntax.CallExpr); is {
			var words []string
			for _, word := range call.Args {
				words = append(words, word.Lit())
			}
			for _, program := range [][]string{{"tend"}, {"kubectl", "tend"}, {"go", "run", "./cmd/tend"}} {
				if len(words) > len(program) && slices.Equal(words[:len(program)], program) {
					calls = append(calls, words[len(program):])
				}
			}
		}
		return true
	})
	return calls
}

var flagName = regexp.MustCompile(`^(--[\w-]+|-[a-zA-Z])`)

func checkCall(t *testing.T, where string, commands map[string]flags, args []string) {
	command := args[0]
	if strings.HasPrefix(command, "-") {
		command = ""
	}
	known, exists := commands[command]
	if !exists {
		t.Errorf("%s: tend has no command %q", where, command)
		return
	}
	for _, arg := range args {
		name := flagName.FindString(arg)
		if _, exists := known[name]; name != "" && !exists {
			t.Errorf("%s: tend %s has no flag %s", where, command, name)
		}
	}
}

// documented maps each heading of a page to the flags that begin the rows of its tables, each with its second cell.
func documented(p *page) map[string]flags {
	sections, heading := map[string]flags{}, ""
	for _, node := range all[ast.Node](p.tree) {
		switch node := node.(type) {
		case *ast.Heading:
			heading = p.plain(node)
			sections[heading] = flags{}
		case *tables.TableRow:
			for _, span := range p.code(node.FirstChild()) {
				if name := flagName.FindString(span); name != "" {
					sections[heading][name] = p.plain(node.FirstChild().NextSibling())
				}
			}
		}
	}
	return sections
}

func checkReference(t *testing.T, commands map[string]flags) {
	sections := documented(readPage(t, "docs/commands.md"))
	common := sections["Common flags"]
	// plan takes every common flag.
	for name := range common {
		if _, exists := commands["plan"][name]; !exists {
			t.Errorf("%s is not a common flag", name)
		}
	}
	for command, actual := range commands {
		own, found := sections[command]
		if !found && command != "" && command != "help" {
			t.Errorf("there is no section on %s", command)
		}
		for name, value := range actual {
			stated, found := own[name]
			if !found {
				stated, found = common[name]
			}
			if !found {
				t.Errorf("tend %s %s is not in the reference", command, name)
			} else if value != "" && value != stated && value != stated+"0s" {
				t.Errorf("the default of tend %s %s is %s, not %s", command, name, value, stated)
			}
		}
		for name := range own {
			if _, exists := actual[name]; !exists {
				t.Errorf("tend %s has no flag %s", command, name)
			}
		}
	}
}
