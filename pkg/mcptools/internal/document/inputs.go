package document

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// Inputs are the paths, attachments and images that a caller specifies. Threads store the JSON form.
type Inputs struct {
	Files       []string     `json:"files,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Images      []string     `json:"images,omitempty"`
}

// An Attachment is text that has no path on the server.
type Attachment struct {
	Name    string `json:"name"`
	Content string `json:"content,omitempty"`
	// Secrets are the secrets that were redacted from Content.
	Secrets []secrets.Hit `json:"secrets,omitempty"`
	// HasNoSecret is true for a credential file whose discarded Content had no secret.
	HasNoSecret bool `json:"no_secret,omitempty"`
}

// An AttachmentRef identifies an attachment whose text is in a message of the thread.
type AttachmentRef struct {
	Name    string        `json:"name"`
	BlockID string        `json:"id"` // empty for a credential file
	Secrets []secrets.Hit `json:"secrets,omitempty"`
	// HasNoSecret is [Attachment.HasNoSecret].
	HasNoSecret bool `json:"no_secret,omitempty"`
}

// IsEmpty reports whether there are no files, attachments or images.
func (in Inputs) IsEmpty() bool { return !in.HasText() && len(in.Images) == 0 }

// HasText reports whether there are files or attachments.
func (in Inputs) HasText() bool { return len(in.Files)+len(in.Attachments) > 0 }

// Concat returns in followed by other.
func (in Inputs) Concat(other Inputs) Inputs {
	return Inputs{slices.Concat(in.Files, other.Files), slices.Concat(in.Attachments, other.Attachments), slices.Concat(in.Images, other.Images)}
}

// IsDataURL reports whether an element of [Inputs.Images] is inline data, not a path.
func IsDataURL(image string) bool { return strings.Contains(image[:min(len(image), 64)], ";base64,") }
