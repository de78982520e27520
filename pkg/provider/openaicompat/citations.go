package openaicompat

import "encoding/json"

// decodeCitations decodes an array of URLs or of search results, as Perplexity and xAI send them. It skips other elements.
func decodeCitations(array json.RawMessage) (hits []SearchHit) {
	if len(array) == 0 {
		return nil
	}
	var elements []json.RawMessage
	_ = json.Unmarshal(array, &elements)
	for _, element := range elements {
		var hit SearchHit
		if json.Unmarshal(element, &hit.URL) != nil {
			_ = json.Unmarshal(element, &hit)
		}
		if hit.URL != "" {
			hits = append(hits, hit)
		}
	}
	return hits
}
