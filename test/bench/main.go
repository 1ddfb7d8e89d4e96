// Command bench measures the tend binary against a real control plane, each
// figure beside its baseline. It needs Linux. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

type row struct {
	name string
	run  func(*bench)
}

var rows = []row{
	{"delete", func(b *bench) { deleteRow(b, 2_000, true) }},
	{"delete-large", func(b *bench) { deleteRow(b, 20_000, false) }},
	{"delete-requests", requestsRow},
	{"archive", archiveRow},
	{"jobs", jobsRow},
	{"finalizer", finalizerRow},
	{"condition", conditionRow},
	{"lateness", latenessRow},
	{"drain", drainRow},
	{"pods", podsRow},
	{"rest", restRow},
	{"rules-at-rest", rulesAtRestRow},
	{"uses", usesRow},
	{"keep", keepRow},
	{"plan", planRow},
	{"scan", scanRow},
	{"unused", unusedRow},
	{"recipes-plan", recipesPlanRow},
	{"recipes-run", recipesRunRow},
	{"confirm", confirmRow},
	{"wait", waitRow},
	{"forecast", forecastRow},
	{"plan-yaml", planYAMLRow},
	{"punctual", punctualRow},
	{"greedy", greedyRow},
	{"teams", teamsRow},
	{"greedy-team", greedyTeamRow},
	{"excluded", excludedRow},
	{"million", millionRow},
	{"slope", slopeRow},
	{"apply", applyRow},
	{"drift", driftRow},
	{"receipts", receiptsRow},
	{"history", historyRow},
}

// bench is one run of the benchmark.
type bench struct {
	repeats int
	scale   float64
	// tend and self are the paths of the binary under test and of this program.
	tend, self string
	// quiet is tend's lateness with nothing else to do, once a row has measured it.
	quiet sample

	// What belongs to the current row.
	dir      string
	cleanups []func()
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) > 2 && os.Args[1] == baselineCommand {
		baselines[os.Args[2]](os.Args[3:])
		return
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	b := &bench{}
	picked := flag.String("rows", strings.Join(names, ","), "rows to measure")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each measurement; the median is reported")
	flag.Float64Var(&b.scale, "scale", 1, "factor on object counts and waiting times; the targets are meant for 1")
	flag.Parse()
	chosen := strings.Split(*picked, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("unknown row %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	if b.repeats < 1 || b.scale <= 0 || flag.NArg() > 0 {
		log.Fatal("-repeats and -scale must be positive, and there are no other arguments")
	}
	var err error
	if b.tend, err = testenv.BuildTend(); err != nil {
		log.Fatal(err)
	}
	b.self = must(os.Executable())

	fmt.Printf("%d cores, %s, scale %g, medians of %d with their range\n\n", runtime.NumCPU(), runtime.Version(), b.scale, b.repeats)
	printHeader()
	failed := false
	for _, name := range chosen {
		failed = !b.measure(rows[slices.Index(names, name)]) || failed
	}
	if failed {
		os.Exit(1)
	}
}

// measure runs a row and reports whether it produced its figures. A missed target is a figure.
func (b *bench) measure(r row) (ok bool) {
	began := time.Now()
	defer func() {
		problem := recover()
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		b.cleanups = nil
		if f, isFailure := problem.(failure); isFailure {
			log.Printf("%s FAILED: %s", r.name, f)
		} else if problem != nil {
			panic(problem)
		}
		log.Printf("%s took %v", r.name, time.Since(began).Round(time.Second))
	}()
	dir := must(os.MkdirTemp("", "tend-bench-"))
	b.dir = dir
	b.later(func() { _ = os.RemoveAll(dir) })
	r.run(b)
	return true
}

func (b *bench) later(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// scaled keeps counts a multiple of ten, because rows take tenths of them.
func (b *bench) scaled(count int) int { return max(1, int(float64(count)*b.scale/10)) * 10 }

func (b *bench) scaledSeconds(seconds int) int { return max(3, int(float64(seconds)*b.scale)) }

// alternate repeats the runs, reversing their order each time so that none always meets the warmer server.
func (b *bench) alternate(runs ...func()) {
	for range b.repeats {
		for _, run := range runs {
			run()
		}
		slices.Reverse(runs)
	}
}

// failure ends a row, by a panic that measure recovers.
type failure string

func failf(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func check(err error) {
	if err != nil {
		failf("%v", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
