package main

import (
	"encoding/json"
	"fmt"
	"time"
)

func measureBinary(f *fixture) {
	printComparisonHeader()
	measureStartupAndIdleMemory(f)
	measureChat(f)

	env := f.newEnvironment("slow")
	defer env.close()
	printRow("50 concurrent 1 s calls", formatDuration(measureMedians(newSmallChat().newConcurrentTrial(50, env.connectStdio().call))[0]), "PAL 20 s for 20")
}

// listTools starts a server, and returns its tools/list and the number of tools in that.
func (env *environment) listTools() (json.RawMessage, int) {
	raw := must(env.connectStdio()("tools/list", object{}))
	var list struct{ Tools []struct{} }
	if checkError(json.Unmarshal(raw, &list)); len(list.Tools) == 0 {
		panic(env.program + " lists no tool")
	}
	return raw, len(list.Tools)
}

func (env *environment) measureStartup() time.Duration {
	defer env.stopServers()
	return measureDuration(func() { env.listTools() })
}

func measureStartupAndIdleMemory(f *fixture) {
	ours, bare := f.newEnvironment("instant"), f.newEmptyEnvironment(f.bare)
	defer ours.close()
	defer bare.close()
	trials := []trial{ours.measureStartup, bare.measureStartup}
	if *consultLLM != "" {
		// It starts only with a key or a backend. This backend needs no key, and is never invoked.
		peer := f.newEmptyEnvironment(*consultLLM, "CONSULT_LLM_NO_UPDATE_CHECK=1", "CONSULT_LLM_GEMINI_BACKEND=gemini-cli")
		defer peer.close()
		trials = append(trials, peer.measureStartup)
	}
	times := measureMedians(trials...)
	comparison := "bare mcp-go " + formatDuration(times[1])
	if *consultLLM != "" {
		comparison += "; consult-llm-mcp " + formatDuration(times[2])
	}
	printRow("Spawn to `tools/list`", formatDuration(times[0]), comparison+"; PAL 1,503 ms")

	list, count := ours.listTools()
	bare.listTools()
	time.Sleep(time.Second)
	printRow("Idle memory, resident after `tools/list`", formatMiB(ours.readMemoryMiB("VmRSS")), fmt.Sprintf("%s of it private, the rest shared code; bare mcp-go %s; PAL 112 MiB",
		formatMiB(ours.readMemoryMiB("RssAnon")), formatMiB(bare.readMemoryMiB("VmRSS"))))
	printRow(fmt.Sprintf("`tools/list`, %d tools", count), fmt.Sprintf("%d B", len(list)), "PAL 56,786 B for 18")
}

// newToolRequest returns a call of tool whose files argument is names, which must cover all files of the input.
func (in input) newToolRequest(tool string, names ...string) request {
	return request{tool, object{"prompt": "Is this sound?", "files": names},
		[]string{responseMarker, fmt.Sprintf(`"complete":true,"files_sent":%d`, len(in.files))}}
}

func measureChat(f *fixture) {
	env := f.newEnvironment("instant")
	defer env.close()
	call := env.connectStdio().call
	requestBytes := func(req request) int {
		f.readMockCounters()
		must(req.send(call))
		_, bytes := f.readMockCounters()
		return bytes
	}
	few, many := f.createSourceRepository(20), f.createSourceRepository(200)
	for _, c := range []struct {
		label, pal string
		request    request
	}{
		{"no file", "10", newSmallChat()},
		{fmt.Sprintf("20 files, %d KB", few.bytes/1000), "48", few.newToolRequest("chat", few.files...)},
		{fmt.Sprintf("200 files, %.1f MB", float64(many.bytes)/1e6), "490", many.newToolRequest("chat", many.files...)},
	} {
		body := make([]byte, requestBytes(c.request))
		times := measureMedians(c.request.newTrial(call), func() time.Duration {
			return measureDuration(func() { must(postJSON(f.mockURL+"/instant/chat/completions", body)) })
		})
		printRow("`chat` with "+c.label, formatDuration(times[0]), "the mock alone "+formatDuration(times[1])+"; PAL "+c.pal+" ms")
	}
	for _, tool := range []string{"chat", "codereview"} {
		printRow("Request bytes per byte of source, `"+tool+"`", formatRatio(float64(requestBytes(many.newToolRequest(tool, many.files...)))/float64(many.bytes)), "PAL 1.38")
	}
}
