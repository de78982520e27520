package router

import (
	"strings"
	"testing"
)

func TestSearchKeywords(t *testing.T) {
	for _, prompt := range []string{
		"today", "What happened TODAY?", "today's exchange rate", "Is it on tonight.", "the latest stable Go release", "newest version of Node",
		"any breaking news?", "current weather in Oslo", "What changed this week?", "Search the web for it", "search online",
		"Read https://go.dev/doc.", "(HTTP://Example.com:8080/a)", `open "https://go.dev"`, "see www.rust-lang.org", "看看https://go.dev的文档",
		"今天的汇率是多少", "Go 的最新版本是什么", "```\nx\n```\nand today?", "http://localhost and https://go.dev",
	} {
		if !hasSearchKeyword(prompt) {
			t.Errorf("no keyword in %q", prompt)
		}
	}
	for _, prompt := range []string{
		"", "the current user", "time.Now() is wrong now", "date.today()", "today()", "today_total", "isToday", "today := now", "`today`", "$today", "--today",
		"Date::today", "today.year", "image:latest", "the latest commit", "keep the latest. Version 2 drops it", "a breaking change", "most recent call last",
		"it worked yesterday", "this.year", "binary search over the web_pages", "the http package", "https://", "www", "/var/www.old.decision",
		"http://localhost:8080/x", "http://127.0.0.1/", "http://[::1]/", "http://192.168.1.5", "http://db:5432", "https://api.internal/v1", "http://app.localhost",
		`xmlns="http://www.w3.org/2000/svg"`, `base = 'https://api.example.com'`, `fetch("https://api.example.com")`,
		"```go\n// today: see https://go.dev\n```", "```\n今天", "获取当前用户", "最新的提交",
	} {
		if hasSearchKeyword(prompt) {
			t.Errorf("a keyword in %q", prompt)
		}
	}
}

func FuzzFencedCodeContainsNoKeyword(f *testing.F) {
	f.Add("today https://go.dev www. latest ")
	f.Fuzz(func(t *testing.T, text string) {
		hasSearchKeyword(text)
		if !strings.Contains(text, "`") && hasSearchKeyword("```"+text+"```") {
			t.Errorf("a keyword in fenced %q", text)
		}
	})
}

func BenchmarkKeywordSearchInLongPrompt(b *testing.B) {
	for name, line := range map[string]string{
		"prose":       "This handler reads the current user from http://localhost and returns the latest row. ",
		"near misses": "latest latest www.a http://10.0.0.1 ",
	} {
		prompt := strings.Repeat(line, 210_000/len(line))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				hasSearchKeyword(prompt)
			}
		})
	}
}
