package operators_test

import (
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/test/testenv"
)

// A script starts from an example's sample objects, with tend not yet running.
type script struct {
	// UpstreamCRDs must be among the operators' own. With none, the script is not run on those.
	UpstreamCRDs []string
	Args         []string
	Steps        []step
}

// A step checks one claim. Its fields take effect in the order given here.
// Objects are named "Kind namespace/name".
type step struct {
	Claim string

	// Heal ends the failures so far. Fail answers tend's requests with 500, and
	// Hold keeps them back until the step's patches and deletes are done.
	Heal       bool
	Fail, Hold *requests
	// Answer is the status of the endpoint that stands in for every container port.
	Answer int
	// Start replaces tend with a new process: "live", or "dry" for rules with dryRun set.
	Start string
	Apply []map[string]any
	// Delete comes before the wait for a held request, and Patch after it.
	Delete []string
	// Patch holds merge patches, in which "$soon" is a time a little ahead.
	Patch map[string]map[string]any

	// Logged is the texts of one log line.
	Logged []string
	// Called is the texts of one request to the endpoint.
	Called []string
	// Event is the texts of one Event, as "Type Reason Kind name: message".
	Event []string
	Gone  []string
	// Holds has CEL expressions that come true of each object.
	Holds map[string][]string
	// Wrote is a sequence among tend's successful writes in this step, as "verb resource name body".
	Wrote [][]string
	// NotEarly requires the step's deletes to come no sooner than "$soon".
	NotEarly bool
	// Quiet requires that the running process has written nothing, and goes on so.
	Quiet bool
}

// requests are chosen by comma-separated verbs and resources.
type requests struct{ Verbs, Resources string }

func readScript(t *testing.T, example string) *script {
	t.Helper()
	var s script
	testenv.Must(t, yaml.UnmarshalStrict([]byte(readFile(t, filepath.Join("testdata", example+".yaml"))), &s))
	return &s
}
