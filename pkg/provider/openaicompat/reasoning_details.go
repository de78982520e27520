package openaicompat

import (
	"cmp"
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// reasoningDetails accumulates the items of reasoning_details. A stream splits a text or summary
// block into fragments with one index, and the signature is valid only for the merged block.
type reasoningDetails struct {
	blocks []reasoningBlock
	// latestBlocks maps a wire index to the index in blocks of its latest block.
	latestBlocks map[int]int
}

type reasoningFragment struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id"`
	Format    string `json:"format"`
	Text      string `json:"text"`
	Summary   string `json:"summary"`
	Signature string `json:"signature"`
}

type reasoningBlock struct {
	firstItem json.RawMessage
	fields    reasoningFragment // with the first non-empty ID, format and signature
	text      []byte
	isMerged  bool
}

// addItem appends item as a new block, or merges it into the latest block of its index unless IsComplete is set.
func (d *reasoningDetails) addItem(item json.RawMessage, IsComplete bool) {
	var fragment reasoningFragment
	if IsComplete || jsonwire.Unmarshal(item, &fragment) != nil {
		d.blocks = append(d.blocks, reasoningBlock{firstItem: item})
		return
	}
	if index, found := d.latestBlocks[fragment.Index]; found && d.blocks[index].isContinuedBy(&fragment) {
		block := &d.blocks[index]
		block.text, block.isMerged = append(append(block.text, fragment.Text...), fragment.Summary...), true
		block.fields.ID = cmp.Or(block.fields.ID, fragment.ID)
		block.fields.Format = cmp.Or(block.fields.Format, fragment.Format)
		block.fields.Signature = cmp.Or(block.fields.Signature, fragment.Signature)
		return
	}
	if d.latestBlocks == nil {
		d.latestBlocks = map[int]int{}
	}
	d.latestBlocks[fragment.Index] = len(d.blocks)
	d.blocks = append(d.blocks, reasoningBlock{firstItem: item, fields: fragment, text: []byte(fragment.Text + fragment.Summary)})
}

func (b *reasoningBlock) isContinuedBy(fragment *reasoningFragment) bool {
	isMergeable := fragment.Type == "reasoning.text" || fragment.Type == "reasoning.summary"
	hasOtherID := b.fields.ID != "" && fragment.ID != "" && fragment.ID != b.fields.ID
	// Text after a signature starts the next block.
	followsSignature := b.fields.Signature != "" && fragment.Signature != b.fields.Signature && fragment.Text+fragment.Signature != ""
	return isMergeable && fragment.Type == b.fields.Type && !hasOtherID && !followsSignature
}

// encodeArray returns the blocks as a JSON array, or nil if there are none.
func (d *reasoningDetails) encodeArray() (array json.RawMessage) {
	if len(d.blocks) == 0 {
		return nil
	}
	for index := range d.blocks {
		array = append(append(array, ','), d.blocks[index].encodeItem()...)
	}
	array[0] = '['
	return append(array, ']')
}

// encodeItem preserves the unknown fields of the block's first item.
func (b *reasoningBlock) encodeItem() json.RawMessage {
	if !b.isMerged {
		return b.firstItem
	}
	textField := "text"
	if b.fields.Type == "reasoning.summary" {
		textField = "summary"
	}
	replacements := map[string]any{}
	for name, value := range map[string]string{textField: string(b.text), "id": b.fields.ID, "format": b.fields.Format, "signature": b.fields.Signature} {
		if value != "" {
			replacements[name] = value
		}
	}
	return wire.ReplaceFields(b.firstItem, replacements)
}
