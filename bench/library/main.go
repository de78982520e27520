// Command library compares the speed of the provider library with other Go
// clients. This process is the mock server, and each client runs in another.
// From the repository's root:
//
//	go run ./bench/library
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/bench/library/measure"
)

const largeBytes = 2 << 20

type client struct {
	name, directory string
	isPeer          bool
}

var clients = []client{
	{"This library", "ours", false},
	{"openai-go", "peers/openai/openaigo", true},
	{"go-openai", "peers/openai/goopenai", true},
	{"fantasy", "peers/fantasy", true},
	{"eino", "peers/eino", true},
	{"genkit", "peers/genkit", true},
	{"net/http alone, no JSON", "baseline", false},
}

type scenario struct{ name, mode, prompt string }

// A sample is the cost of one call. It is zero if the client does not support the scenario.
type sample struct {
	elapsed, cpuTime time.Duration
	allocationCount  int
}

// A benchmark contains the options of one run.
type benchmark struct {
	roundCount               int
	duration                 time.Duration
	mode, profileFile        string
	tempDirectory, serverURL string
}

func main() {
	var b benchmark
	flag.IntVar(&b.roundCount, "rounds", 7, "interleaved rounds to take the median of")
	flag.DurationVar(&b.duration, "for", 500*time.Millisecond, "how long one measurement lasts")
	flag.StringVar(&b.mode, "mode", "", "run only the scenarios of this mode: text, stream, object or tools")
	flag.StringVar(&b.profileFile, "cpuprofile", "", "the file to write the CPU profile of this library's last measurement to")
	flag.Parse()
	b.roundCount = max(b.roundCount, 1)
	if err := b.runScenarios(); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) getProgramPath(c client) string {
	return filepath.Join(b.tempDirectory, filepath.Base(c.directory)+".exe")
}

func (b *benchmark) runScenarios() (err error) {
	if b.tempDirectory, err = os.MkdirTemp("", "library-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.tempDirectory)
	for _, c := range clients {
		log.Println("building", c.name)
		if _, err := captureOutput("go", "build", "-C", filepath.Join("bench", "library", c.directory), "-o", b.getProgramPath(c)); err != nil {
			return err
		}
	}
	source, err := readGoSource()
	if err != nil {
		return err
	}
	server := httptest.NewServer(newMockHandler())
	defer server.Close()
	b.serverURL = server.URL

	scenarios := slices.DeleteFunc([]scenario{
		{"Small call", measure.ModeText, "Why?"},
		{"2 MB request", measure.ModeText, source},
		{"2,000-chunk burst", measure.ModeStream, "Why?"},
		{"Typed object", measure.ModeObject, "Review the change."},
		{"10-round tool loop", measure.ModeToolLoop, source[:measure.HistoryBytes]},
	}, func(s scenario) bool { return b.mode != "" && s.mode != b.mode })
	medians := make([][]sample, len(scenarios))
	for i, s := range scenarios {
		if medians[i], err = b.measureScenario(s); err != nil {
			return err
		}
	}
	printTable("Time / allocations", scenarios, medians, func(s sample) time.Duration { return s.elapsed })
	fmt.Println()
	printTable("Client CPU time / allocations", scenarios, medians, func(s sample) time.Duration { return s.cpuTime })
	return nil
}

// measureScenario returns the medians of each client.
func (b *benchmark) measureScenario(s scenario) ([]sample, error) {
	promptFile := filepath.Join(b.tempDirectory, "prompt")
	if err := os.WriteFile(promptFile, []byte(s.prompt), 0o600); err != nil {
		return nil, err
	}
	samples := make([][]sample, len(clients))
	for runIndex := range b.roundCount * len(clients) {
		clientIndex, measured := runIndex%len(clients), sample{}
		arguments := []string{"-url", b.serverURL, "-prompt", promptFile, "-for", b.duration.String(), "-mode", s.mode}
		if clientIndex == 0 {
			arguments = append(arguments, "-cpuprofile", b.profileFile)
		}
		text, err := captureOutput(b.getProgramPath(clients[clientIndex]), arguments...)
		if err != nil {
			return nil, err
		}
		if _, err := fmt.Sscan(text, &measured.elapsed, &measured.cpuTime, &measured.allocationCount); err != nil {
			return nil, err
		}
		samples[clientIndex] = append(samples[clientIndex], measured)
	}
	medians := make([]sample, len(clients))
	for i, clientSamples := range samples {
		slices.SortFunc(clientSamples, func(x, y sample) int { return cmp.Compare(x.elapsed, y.elapsed) })
		medians[i] = clientSamples[b.roundCount/2]
		slices.SortFunc(clientSamples, func(x, y sample) int { return cmp.Compare(x.cpuTime, y.cpuTime) })
		medians[i].cpuTime = clientSamples[b.roundCount/2].cpuTime
	}
	return medians, nil
}

func printTable(title string, scenarios []scenario, medians [][]sample, getTime func(sample) time.Duration) {
	printRow := func(row string, formatCell func(scenarioIndex int) string) {
		for i := range scenarios {
			row += " | " + formatCell(i)
		}
		fmt.Println("|", row, "|")
	}
	printRow(title, func(i int) string { return scenarios[i].name })
	printRow("---", func(int) string { return "---" })
	for clientIndex, c := range clients {
		printRow(c.name, func(i int) string {
			if median := medians[i][clientIndex]; getTime(median) > 0 {
				return fmt.Sprintf("%.3g ms / %d", getTime(median).Seconds()*1000, median.allocationCount)
			}
			return "–"
		})
	}
	printRow("Best peer's time over ours", func(i int) string {
		bestTime := time.Duration(math.MaxInt64)
		for clientIndex, c := range clients {
			if peerTime := getTime(medians[i][clientIndex]); c.isPeer && peerTime > 0 {
				bestTime = min(bestTime, peerTime)
			}
		}
		return fmt.Sprintf("%.2f", float64(bestTime)/float64(getTime(medians[i][0])))
	})
}

// readGoSource returns largeBytes of the standard library's code.
func readGoSource() (string, error) {
	root, err := captureOutput("go", "env", "GOROOT")
	if err != nil {
		return "", err
	}
	files, _ := filepath.Glob(filepath.Join(root, "src", "*", "*.go"))
	var source []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		if source = append(source, data...); len(source) >= largeBytes {
			return strings.ToValidUTF8(string(source[:largeBytes]), ""), nil
		}
	}
	return "", fmt.Errorf("%s contains less than %d bytes of source code", root, largeBytes)
}

func captureOutput(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(text)), nil
}
