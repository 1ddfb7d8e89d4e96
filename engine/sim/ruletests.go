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
	File string `json:"file"`
	// Name is empty if the file or its rules did not load.
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure starts with a position, and may have several lines.
	Failure string `json:"failure,omitempty"`
	// Expected and Actual have a line for each thing, where there is something to compare.
	Expected []string `json:"expected,omitempty"`
	Actual   []string `json:"actual,omitempty"`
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
			result := TestResult{File: path, Name: test.Name, Passed: true}
			if failure := test.Run(ctx, ruletest.InMemory).Failure; failure != nil {
				result.Passed, result.Failure, result.Expected, result.Actual = false, failure.Error(), failure.Expected, failure.Actual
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
