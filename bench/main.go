// Command bench measures the built binary against a mock model on loopback,
// and prints the tables of docs/performance.md. It needs Linux and git. From
// the repository's root:
//
//	go run ./bench
//	go run ./bench -sections tools -match precommit -rounds 1
//
// Each time is the median of interleaved rounds. An incorrect result aborts the benchmark.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"time"
)

var (
	sectionNames = flag.String("sections", "binary,components,tools,library,tracer", "the sections to run")
	match        = flag.String("match", "", "in the section tools, run only the rows that contain this text")
	rounds       = flag.Int("rounds", 3, "the minimum number of rounds per measurement")
	minDuration  = flag.Duration("for", 2*time.Second, "the time for which fast measurements run additional rounds")
	binary       = flag.String("binary", "", "the binary to measure instead of a new build")
	consultLLM   = flag.String("consult-llm", os.Getenv("EX_BENCH_CONSULT_LLM"),
		"the path of the native program in the npm package consult-llm-mcp 2.13.4, to also measure its startup time")
)

var sections = map[string]struct {
	title string
	run   func(*fixture)
}{
	"binary":     {"The binary, with default settings", measureBinary},
	"components": {"Store, router and load", measureComponents},
	"tools":      {"Every tool, at a typical input size and at ten times that size", measureTools},
	"library": {"The provider library", func(*fixture) {
		runCommand("go", "run", "./bench/library", fmt.Sprint("-rounds=", *rounds+2), fmt.Sprint("-for=", *minDuration/4))
	}},
	"tracer": {"The tracer", func(*fixture) {
		runCommand("go", "run", "-C", "bench/tracer", ".")
	}},
}

func main() {
	flag.Parse()
	names := strings.Split(*sectionNames, ",")
	for _, name := range names {
		if _, ok := sections[name]; !ok {
			log.Fatalf("-sections contains the unknown section %q; see -help", name)
		}
	}
	// Ctrl-C stops the mock, which fails the next call, so that the deferred cleanup runs.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	f := &fixture{tempDir: must(os.MkdirTemp("", "ex-bench"))}
	defer f.close()
	f.setUp()

	fmt.Printf("Measured on %s, %d cores, %.0f GiB, %s/%s, %s. PAL 9.8.2's figures are a stated baseline, taken earlier on a\n"+
		"shared 2-core Linux machine with an instant mock.\n", readProcField("/proc/cpuinfo", "model name"), runtime.NumCPU(),
		readProcMiB("/proc/meminfo", "MemTotal")/1024, runtime.GOOS, runtime.GOARCH, runtime.Version())
	for _, name := range names {
		start := time.Now()
		fmt.Printf("\n## %s\n\n", sections[name].title)
		sections[name].run(f)
		log.Printf("%s took %v", name, time.Since(start).Round(time.Second))
	}
}

func runCommand(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	checkError(cmd.Run())
}

// checkError panics if err is not nil, so that deferred calls still stop the servers.
func checkError(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	checkError(err)
	return value
}
