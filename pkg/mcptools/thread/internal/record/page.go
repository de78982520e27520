package record

import "encoding/json"

// ParseThreadID returns the continuation_id in firstPage, the first page of a stored
// result, or "" if there is none. Migrations use it because storage format 1 did
// not record a result's thread anywhere else.
func ParseThreadID(firstPage []byte) string {
	var header struct {
		ContinuationID string `json:"continuation_id"`
	}
	_ = json.Unmarshal(firstPage, &header) // a page that is not a JSON object has no thread
	return header.ContinuationID
}
