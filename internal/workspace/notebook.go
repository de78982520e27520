package workspace

import (
	"encoding/json/jsontext"
	"path/filepath"
	"strings"
)

// RemoveNotebookOutputs replaces the outputs of each cell of a Jupyter notebook with one line, followed
// by empty lines that keep the line numbers. It returns any other text, and invalid JSON, unchanged.
func RemoveNotebookOutputs(path, text string) string {
	if !strings.EqualFold(filepath.Ext(path), ".ipynb") {
		return text
	}
	const cellDepth = 3 // the notebook, its list of cells, and one cell
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var result strings.Builder
	copiedBytes := 0
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return text
		}
		if decoder.StackDepth() == 0 {
			return result.String() + text[copiedBytes:]
		}
		if decoder.StackDepth() != cellDepth || token.Kind() != '"' || token.String() != "outputs" || decoder.PeekKind() != '[' {
			continue
		}
		outputs, err := decoder.ReadValue()
		if err != nil {
			return text
		}
		if end := int(decoder.InputOffset()); len(outputs) > len("[]") {
			start := end - len(outputs)
			result.WriteString(text[copiedBytes:start] + `["outputs omitted"]` + strings.Repeat("\n", strings.Count(text[start:end], "\n")))
			copiedBytes = end
		}
	}
}
