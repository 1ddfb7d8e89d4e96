package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// sample is one figure from each repeat.
type sample []float64

func (s *sample) add(value float64) { *s = append(*s, value) }

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// p99 is by nearest rank: the third highest of 200.
func (s sample) p99() float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(0.99*float64(len(s))))-1]
}

func (s sample) String() string {
	if len(s) == 0 {
		return ""
	}
	if low, high := figure(slices.Min(s)), figure(slices.Max(s)); low != high {
		return fmt.Sprintf("%s (%s to %s)", figure(s.median()), low, high)
	}
	return figure(s.median())
}

// figure keeps three significant digits, and all before the point.
func figure(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// target judges a line. The zero value judges nothing.
type target struct {
	text string
	met  func(tend, baseline sample) bool
}

func ratioAtLeast(limit float64) target {
	return target{"ratio ≥ " + figure(limit), func(tend, baseline sample) bool { return tend.median() >= limit*baseline.median() }}
}

func ratioAtMost(limit float64) target {
	return target{"ratio ≤ " + figure(limit), func(tend, baseline sample) bool { return tend.median() <= limit*baseline.median() }}
}

func alwaysAtMost(limit float64) target {
	return target{"≤ " + figure(limit) + " in every run", func(tend, _ sample) bool { return slices.Max(tend) <= limit }}
}

func printHeader() {
	fmt.Println("| work | measure | tend | baseline | ratio | target | met |")
	fmt.Println("|---|---|---|---|---|---|---|")
}

// table prints the lines of one piece of work, in Markdown.
type table struct{ work, baseline string }

func (t table) line(measure string, tend, baseline sample, want target) {
	var against, ratio, verdict string
	if len(baseline) > 0 {
		against = t.baseline + ": " + baseline.String()
		if baseline.median() > 0 {
			ratio = figure(tend.median() / baseline.median())
		}
	}
	if want.met != nil {
		verdict = "NO"
		if want.met(tend, baseline) {
			verdict = "yes"
		}
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s |\n", t.work, measure, tend, against, ratio, want.text, verdict)
}
