package cli

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/kubetend/tend/engine/sim"
)

// testReport is the JSON of a test run.
type testReport struct {
	Passed int              `json:"passed"`
	Failed int              `json:"failed"`
	Tests  []sim.TestResult `json:"tests"`
}

func (t *testReport) add(result sim.TestResult) {
	if result.Passed {
		t.Passed++
	} else {
		t.Failed++
	}
	t.Tests = append(t.Tests, result)
}

type junitSuites struct {
	XMLName  xml.Name     `xml:"testsuites"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Suites   []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// printJUnit writes a suite for each file.
func (t *testReport) printJUnit(out io.Writer) error {
	all := junitSuites{Tests: len(t.Tests), Failures: t.Failed}
	for i, test := range t.Tests {
		if i == 0 || test.File != t.Tests[i-1].File {
			all.Suites = append(all.Suites, junitSuite{Name: test.File})
		}
		suite, entry := &all.Suites[len(all.Suites)-1], junitCase{Name: cmp.Or(test.Name, "it does not load"), Class: test.File}
		if !test.Passed {
			var detail report
			detail.testFailure(test)
			message, _, _ := strings.Cut(test.Failure, "\n")
			entry.Failure = &junitFailure{Message: message, Detail: detail.String()}
			suite.Failures++
		}
		suite.Tests++
		suite.Cases = append(suite.Cases, entry)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(text)+"\n")
	}
	return err
}
