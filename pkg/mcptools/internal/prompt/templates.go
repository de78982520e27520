package prompt

import (
	"embed"
	"strings"
)

//go:embed templates
var templateFiles embed.FS

// LoadTemplate returns the embedded prompt that has name. It panics if there is none.
func LoadTemplate(name string) string {
	text, err := templateFiles.ReadFile("templates/" + name + ".txt")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}
