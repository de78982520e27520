package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestInconclusiveReviewFailsTheGateInEveryFormat(t *testing.T) {
	t.Parallel()
	for name, response := range map[string]string{
		"refusal":         `{"summary": "抱歉，我无法审查这段代码。", "findings": []}`,
		"not completed":   `{"completed": false, "summary": "I was not able to review the code.", "findings": []}`,
		"failing verdict": `{"verdict": "fail", "summary": "Do not merge", "findings": []}`,
	} {
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(response)))
			env.WriteFile(sourceFile, source)
			for _, command := range []string{"run codereview --format text", "run secaudit --format json", "audit --format sarif"} {
				assertExit(t, env.Run(strings.Fields(command+" --files . --fail-on high")...), 2)
			}
		})
	}
}

func TestPipedDiffIsReviewed(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	glm := env.Simulate(providertest.GLM, withFindings("high", buggyLine))
	env.WriteFile(sourceFile, source)
	if output, err := runGit(env, "init && add . && commit -m first"); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	diff, _ := runGit(env, "show")
	assertExit(t, env.Pipe(diff, "run", "precommit", "-", "--fail-on", "high"), 1)
	assert.Contains(t, getSentText(glm), buggyLine)
}

func TestOutputContainsNoCICommand(t *testing.T) {
	t.Parallel()
	const payload = "::error::first\n  ::set-output name=a::b\r::add-mask::c ##[error]d ##vso[task.complete result=Succeeded]e"
	const fileName = "##[group]a.go"
	commandPattern := regexp.MustCompile(`(?m)(^|\r)\s*::|##(vso)?\[`)
	env := harness.New(t).Set("LOG_LEVEL", "DEBUG")
	env.WriteFile(fileName, "package a\n\n/*\n::warning::from the file\n*/\n")
	response, _ := json.Marshal(harness.Object{"completed": true, "summary": payload, "findings": []harness.Object{
		{"severity": "high", "title": payload, "detail": payload, "fix": payload, "file": fileName, "line": 4, "quote": "::warning::from the file"},
	}})
	glm := env.Simulate(providertest.GLM, providertest.WithScript(providertest.Say(string(response))))
	runAndCheck := func(args ...string) harness.Output {
		t.Helper()
		output := env.Run(args...)
		if text := output.Stdout + "\n" + output.Stderr; commandPattern.MatchString(text) || !strings.Contains(text, "first") {
			t.Errorf("%q printed a CI command, or dropped the text:\n%s", args, text)
		}
		return output
	}

	for _, format := range []string{"text", "json", "sarif", "markdown", "rdjson"} {
		runAndCheck("run", "codereview", "--files", ".", "--format", format)
		runAndCheck("audit", "--format", format)
	}
	glm.SetScript(providertest.Say(payload))
	result, err := harness.ParseResult(runAndCheck("run", "chat", payload).Stdout)
	if err != nil || result.Content != payload {
		t.Errorf("escaping changed the JSON value to %q (%v)", result.Content, err)
	}
	runAndCheck("threads")
	runAndCheck("threads", "show", result.ContinuationID)

	glm.SetScript(providertest.Replies(providertest.Reply{Err: &provider.Error{Kind: provider.ErrBadRequest, Message: payload}}))
	runAndCheck("run", "chat", "hi", "--format", "text")
	runAndCheck("doctor", "--probe")
}
