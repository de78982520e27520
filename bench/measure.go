package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const maxRounds = 300

// A trial runs an operation once, and returns the duration of its measured part.
type trial func() time.Duration

func measureDuration(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// measureMedians runs a warm-up round and then interleaves the trials, so that noise affects them equally.
func measureMedians(trials ...trial) []time.Duration {
	for _, runTrial := range trials {
		runTrial()
	}
	samples := make([][]time.Duration, len(trials))
	for round, start := 0, time.Now(); round < max(*rounds, 1) || round < maxRounds && time.Since(start) < *minDuration; round++ {
		for i, runTrial := range trials {
			samples[i] = append(samples[i], runTrial())
		}
	}
	medians := make([]time.Duration, len(trials))
	for i, times := range samples {
		slices.Sort(times)
		medians[i] = times[len(times)/2]
	}
	return medians
}

// A request is a tool call, with the substrings that its result must contain.
type request struct {
	tool      string
	arguments object
	expected  []string
}

// responseMarker is a substring of the mock's response.
const responseMarker = "No issues found."

func newSmallChat() request {
	return request{"chat", object{"prompt": "Why?"}, []string{responseMarker}}
}

func (req request) send(call transport) (string, error) {
	result, err := call(req.tool, mustMarshal(req.arguments))
	if err != nil {
		return "", fmt.Errorf("%s: %w", req.tool, err)
	}
	if strings.HasPrefix(result, `{"status":"error"`) || slices.ContainsFunc(req.expected, func(part string) bool { return !strings.Contains(result, part) }) {
		return "", fmt.Errorf("%s returned %.2000s\nexpected a successful result that contains %q", req.tool, result, req.expected)
	}
	return result, nil
}

func (req request) newTrial(call transport) trial {
	return func() time.Duration { return measureDuration(func() { must(req.send(call)) }) }
}

// newConcurrentTrial returns a trial that times n concurrent calls.
func (req request) newConcurrentTrial(n int, call transport) trial {
	return func() time.Duration {
		return measureDuration(func() {
			var calls errgroup.Group
			for range n {
				calls.Go(func() error { _, err := req.send(call); return err })
			}
			checkError(calls.Wait())
		})
	}
}

func readProcField(file, name string) string {
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

func readProcMiB(file, name string) (mib float64) {
	must(fmt.Sscan(readProcField(file, name), &mib))
	return mib / 1024
}

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func printHeader(titles ...string) {
	printRow(titles...)
	printRow(slices.Repeat([]string{"---"}, len(titles))...)
}

func printComparisonHeader() { printHeader("Measure", "Result", "Comparison") }

// formatDuration formats d with three significant digits.
func formatDuration(d time.Duration) string {
	switch {
	case d >= 999500*time.Microsecond:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d.Abs() < 10*time.Microsecond:
		return fmt.Sprintf("%.3g µs", d.Seconds()*1e6)
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1e3)
}

func formatMiB(n float64) string   { return fmt.Sprintf("%.1f MiB", n) }
func formatRatio(n float64) string { return fmt.Sprintf("%.3f", n) }
