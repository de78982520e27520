package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// largeContextModel is given a context window that fits the largest input, for the tools that do not split their input.
const largeContextModel = "glm-5.4"

// A job is a row of the table.
type job struct {
	tool, unit string
	// baseSize is the typical input size, or zero if the tool takes no input.
	baseSize int
	// prepare runs before each timed call, and may make calls of its own.
	prepare func(size int, call transport) sample
}

// A sample is one call, with the minimum number of bytes that it must send to the model.
type sample struct {
	request
	bytes int
}

// noiseTolerance is the factor by which a ratio may exceed its expected value before it is highlighted.
const noiseTolerance = 1.1

func measureTools(f *fixture) {
	fmt.Print("A cell contains the time at the typical size, the time at ten times that, and the factor between them.\n" +
		"A factor above 11, which indicates superlinear growth or noise, is bold.\n" +
		"The caps on cost are raised. Tools that do not split their input get a model with a window of 20 million tokens.\n" +
		"Servers are warm, and `run` is a new process each time. The last column is the stdio server's.\n\n")
	printHeader("Tool", "Input", "stdio", "HTTP", "WebSocket", "`run`", "Peak memory")
	catalog := filepath.Join(f.tempDir, "models.json")
	checkError(os.WriteFile(catalog, mustMarshal(object{"models": []object{
		{"provider": "glm", "model_name": largeContextModel, "context_window": 20_000_000},
		{"provider": "glm", "model_name": "invalid-quotes", "context_window": 20_000_000},
	}}), 0o600))
	checkError(os.MkdirAll(f.getInputsDir(), 0o700))
	for _, j := range append(listFileJobs(f), listOtherJobs()...) {
		if strings.Contains(j.tool+" "+j.unit, *match) {
			j.measure(f, f.newEnvironment("instant", "EX_WORKSPACE_ROOTS="+f.getInputsDir(), "CUSTOM_MODELS_CONFIG_PATH="+catalog,
				"EX_MAX_CALL_USD=1000", "EX_MAX_CALL_TOKENS=1000000000"))
		}
	}
}

func (j job) measure(f *fixture, env *environment) {
	defer env.close()
	sizes, label := []int{j.baseSize, 10 * j.baseSize}, fmt.Sprintf("%d → %d %s", j.baseSize, 10*j.baseSize, j.unit)
	if j.baseSize == 0 {
		sizes, label = sizes[:1], j.unit
	}
	transports := []transport{env.connectStdio().call, env.connectHTTP().call, env.connectWebSocket(), env.callWithCLI}
	var trials []trial
	for _, call := range transports {
		for _, size := range sizes {
			trials = append(trials, func() time.Duration {
				prepared := j.prepare(size, transports[0])
				if slices.Contains([]string{"codereview", "secaudit", "precommit"}, j.tool) {
					prepared.arguments["no_cache"] = true
				}
				f.readMockCounters()
				elapsed := prepared.newTrial(call)()
				if _, bytes := f.readMockCounters(); bytes < prepared.bytes {
					panic(fmt.Sprintf("%s sent the model %d bytes, but should send at least %d", j.tool, bytes, prepared.bytes))
				}
				return elapsed
			})
		}
	}
	cells := []string{"`" + j.tool + "`", label}
	for times := range slices.Chunk(measureMedians(trials...), len(sizes)) {
		cells = append(cells, formatScaling(times))
	}
	printRow(append(cells, fmt.Sprintf("%.0f MiB", env.readMemoryMiB("VmHWM")))...)
}

func formatScaling(times []time.Duration) string {
	if len(times) == 1 {
		return formatDuration(times[0])
	}
	factor, format := float64(times[1])/float64(times[0]), "%s → %s, ×%.1f"
	if factor > 10*noiseTolerance {
		format = "%s → %s, **×%.1f**"
	}
	return fmt.Sprintf(format, formatDuration(times[0]), formatDuration(times[1]), factor)
}

func listFileJobs(f *fixture) (jobs []job) {
	for _, tool := range []string{"chat", "thinkdeep", "analyze", "debug", "refactor", "testgen", "docgen", "challenge", "consensus"} {
		// Ten times this size is still below the 2 million tokens above which a directory is always ranked.
		jobs = append(jobs, job{tool, "files of 10 KB in a directory", 50, func(n int, _ transport) sample {
			in := f.createSourceRepository(n)
			req := in.newToolRequest(tool, in.dir)
			req.arguments["context_tokens"] = 2_000_000
			if tool == "consensus" {
				req.arguments["models"] = []string{largeContextModel + ":for", largeContextModel + ":against"}
				return sample{req, 2 * in.bytes}
			}
			req.arguments["model"] = largeContextModel
			return sample{req, in.bytes}
		}})
	}
	jobs = append(jobs, job{"debug", "files of 10 KB, which are ranked", 200, func(n int, _ transport) sample {
		arguments := object{"prompt": "Why does parsing the header return an error?", "files": f.createSourceRepository(n).dir}
		return sample{request{"debug", arguments, []string{`"files_ranked_out"`}}, 10_000}
	}})
	for _, tool := range []string{"codereview", "secaudit"} { // routed, and split to fit a real context window
		jobs = append(jobs, job{tool, "files of 10 KB in a directory", 200, func(n int, _ transport) sample {
			in := f.createSourceRepository(n)
			return sample{in.newToolRequest(tool, in.dir), in.bytes}
		}})
	}
	precommit := func(in input, changed int) sample {
		return sample{request{"precommit", object{"path": in.dir}, []string{`"verdict":"clean"`, fmt.Sprintf(`"files_sent":%d`, changed)}}, 100 * changed}
	}
	return append(jobs,
		job{"codereview", "files of 10 KB, and 30 quotes to search for in all of them", 200, func(n int, _ transport) sample {
			in := f.createSourceRepository(n)
			req := in.newToolRequest("codereview", in.dir)
			req.arguments["model"] = "invalid-quotes"
			req.expected = append(req.expected, "30 findings without a quote")
			return sample{req, in.bytes}
		}},
		job{"precommit", "changed files", 200, func(n int, _ transport) sample { return precommit(f.createSourceRepository(n), n) }},
		job{"precommit", "files in a repository, one changed", 10_000, func(n int, _ transport) sample { return precommit(f.createMonorepo(n), 1) }},
		job{"codereview", "files in a repository, which the model searches", 10_000, func(n int, _ transport) sample {
			// The mock sends its final response only after it receives the search result.
			return sample{request: request{"codereview", object{"prompt": "Search first.", "files": f.createMonorepo(n).files[:1]}, []string{`"verdict":"clean"`}}}
		}},
		job{"tracer", "files in a repository", 10_000, func(n int, _ transport) sample {
			return sample{request: request{"tracer", object{"target": "Needle", "files": f.createMonorepo(n).files[:1]}, []string{`Thread","callee":`}}}
		}})
}

// prepareLastTurn makes all calls of a thread but the last, which it returns.
func prepareLastTurn(calls int, call transport, nth func(n int) request) request {
	req, id := nth(1), ""
	for n := 2; n <= calls; n++ {
		id = extractField(must(req.send(call)), "continuation_id")
		req = nth(n)
		req.arguments["continuation_id"] = id
	}
	req.expected = append(req.expected, id)
	return req
}

func listOtherJobs() []job {
	paragraph := strings.Repeat("Is this the right way to go on? ", 32)
	newOutputRequest := func(tool string, chunks int) request {
		return request{tool, object{"prompt": fmt.Sprintf("Say %d words.", chunks)}, []string{"a word or two"}}
	}
	newEmptyJob := func(tool, expected string) job {
		return job{tool, "none", 0, func(int, transport) sample { return sample{request: request{tool, object{}, []string{expected}}} }}
	}
	return []job{
		{"chat", "turns of 1 KB in a thread", 20, func(turns int, call transport) sample {
			return sample{prepareLastTurn(turns, call, func(int) request {
				return request{"chat", object{"prompt": paragraph}, []string{responseMarker}}
			}), turns * len(paragraph)}
		}},
		{"planner", "steps of 1 KB", 20, func(steps int, call transport) sample {
			return sample{request: prepareLastTurn(steps, call, func(n int) request {
				return request{"planner", object{"step": paragraph, "step_number": n, "total_steps": steps, "next_step_required": n < steps}, nil}
			})}
		}},
		{"stream_demo", "chunks", 200, func(chunks int, _ transport) sample {
			req := newOutputRequest("stream_demo", chunks)
			req.expected = append(req.expected, `"status":"success"`)
			return sample{request: req}
		}},
		{"result", "KB of response, one page of it", 60, func(kb int, call transport) sample {
			id := extractField(must(newOutputRequest("chat", kb*1000/len("a word or two, ")).send(call)), "call_id")
			return sample{request: request{"result", object{"call_id": id, "page": 2}, []string{"a word or two"}}}
		}},
		newEmptyJob("listmodels", "glm-5.3"), newEmptyJob("version", `"status":"success"`), newEmptyJob("status", "kimi"),
	}
}
