package sim

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubetend/tend/engine/internal/ruletest"
)

// TestResult is how one test went.
type TestResult struct {
	// Name is empty if the file or its rules did not load.
	File, Name string
	// Failure is empty if it passed. Otherwise it starts with a position, and may have several lines.
	Failure string
	// Expected and Actual have a line for each thing, where there is something to compare.
	Expected, Actual []string
}

// Test runs the *_test.yaml files in paths, and reports each test as it ends. A
// filter that is not nil selects tests by name. Finding no test is an error.
func Test(ctx context.Context, paths []string, filter *regexp.Regexp, report func(TestResult)) error {
	found, err := ruletest.Find(paths)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("there is no *_test.yaml file in %s", strings.Join(paths, ", "))
	}
	reported := false
	for _, path := range found {
		file, err := ruletest.Load(path)
		if err != nil {
			reported = true
			report(TestResult{File: path, Failure: err.Error()})
			continue
		}
		for _, test := range file.Tests {
			if filter != nil && !filter.MatchString(test.Name) {
				continue
			}
			result := TestResult{File: path, Name: test.Name}
			if failure := test.Run(ctx, ruletest.InMemory).Failure; failure != nil {
				result.Failure, result.Expected, result.Actual = failure.Error(), failure.Expected, failure.Actual
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			reported = true
			report(result)
		}
	}
	if !reported {
		return fmt.Errorf("no test has a name that matches %q", filter)
	}
	return nil
}
