package pipeline

import (
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/consensus"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// redactRequest returns request without secrets in any field that can reach a model, the store or a log.
func (p *Pipeline) redactRequest(request Request) Request {
	redactText, redactName := p.recorder.RedactInput, p.recorder.Redactor.RedactKeys
	if request.AcceptsPatch && gitdiff.IsPatch(request.Prompt) {
		// The patch parser redacts each file under its own path, and reports the added secrets.
		request.Patch, request.Prompt = request.Prompt, ""
	}
	request.Prompt, request.Instructions = redactText(request.Prompt), redactText(request.Instructions)
	request.Inputs = p.redactInputs(request.Inputs)
	request.ContinuationID = redactName(request.ContinuationID)
	request.Change.Path, request.Change.CompareTo = redactName(request.Change.Path), redactName(request.Change.CompareTo)
	request.Change.Commit = redactName(request.Change.Commit)
	request.Selection.Model, request.Selection.Models = redactName(request.Selection.Model), lists.Map(request.Selection.Models, redactName)
	if request.Step != nil {
		request.Step = p.RedactStep(request.Step)
	}
	if request.Consensus != nil {
		request.Consensus = &consensus.Options{HasSecondRound: request.Consensus.HasSecondRound, Stances: lists.Map(request.Consensus.Stances, func(stance consensus.Stance) consensus.Stance {
			return consensus.Stance{Name: stance.Name, Prompt: redactText(stance.Prompt)}
		})}
	}
	return request
}

// RedactStep returns a copy of step without secrets.
func (p *Pipeline) RedactStep(step *conversation.Step) *conversation.Step {
	redacted := *step
	for _, text := range []*string{&redacted.Text, &redacted.Findings, &redacted.Hypothesis, &redacted.Branch} {
		*text = p.recorder.RedactInput(*text)
	}
	for _, texts := range []*[]string{&redacted.CheckedFiles, &redacted.Context, &redacted.Issues, &redacted.UnknownArguments} {
		*texts = lists.Map(*texts, p.recorder.RedactInput)
	}
	redacted.Inputs = p.redactInputs(step.Inputs)
	return &redacted
}

func (p *Pipeline) redactInputs(inputs document.Inputs) document.Inputs {
	if inputs.IsEmpty() {
		return document.Inputs{}
	}
	redactPath := func(path string) string {
		if document.IsDataURL(path) {
			return path
		}
		return p.recorder.Redactor.RedactKeys(path)
	}
	return document.Inputs{
		Files: lists.Map(inputs.Files, p.recorder.Redactor.RedactKeys), Images: lists.Map(inputs.Images, redactPath),
		Attachments: lists.Map(inputs.Attachments, p.redactAttachment),
	}
}

func (p *Pipeline) redactAttachment(attachment document.Attachment) document.Attachment {
	redactor := p.recorder.Redactor
	name, text := redactor.RedactKeys(attachment.Name), string(textfile.Decode([]byte(attachment.Content)))
	if secrets.IsCredentialFile(name) {
		return document.Attachment{Name: name, HasNoSecret: !redactor.ContainsSecret(name, text)}
	}
	text, hits := redactor.RedactFile(name, text)
	return document.Attachment{Name: name, Content: text, Secrets: hits}
}
