package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// errConsumerStopped aborts a response after the consumer has stopped iterating.
var errConsumerStopped = errors.New("consumer stopped iterating")

// A Call is the state of one chat request that is common to all protocols.
type Call struct {
	Endpoint *Endpoint
	Request  *provider.Request // read-only
	Model    provider.Model
	// OfferedTools are the tools that [Call.OfferSearch] added. The protocol sends them after Request.Tools.
	OfferedTools []provider.Tool

	client      *Client
	yield       func(provider.Event, error) bool
	notes       []string
	httpRequest httpRequest
}

// Emit passes event to the consumer. If it returns an error, the protocol must return that error.
func (c *Call) Emit(event provider.Event) error {
	if !c.yield(event, nil) {
		return errConsumerStopped
	}
	return nil
}

// ExportError converts a [Fault] in err to a [*provider.Error] that contains no secret and no echo of
// the request, and sets the model of any [*provider.Error]. It returns other errors unchanged.
func (c *Call) ExportError(err error) error {
	err = c.Endpoint.exportError(err, c.Request.Messages)
	if providerErr, ok := errors.AsType[*provider.Error](err); ok {
		providerErr.Model = c.Model.ID
	}
	return err
}

// WaitForRetry reports whether to send the request again after a fault inside a 2xx response,
// and if so waits for the retry delay. [Call.Post] has already retried any other fault.
func (c *Call) WaitForRetry(ctx context.Context, fault *Fault) bool {
	return c.httpRequest.lastFault == nil && c.Endpoint.waitForRetry(ctx, &c.httpRequest, fault)
}

// ResetAttempts gives a modified request the full number of attempts.
func (c *Call) ResetAttempts() { c.httpRequest.attemptCount = 0 }

// InvalidateModelList makes the client fetch the model list again before its next use.
func (c *Call) InvalidateModelList() { c.client.modelCache.invalidateModels() }

// Notef adds a note about a dropped or changed setting to the response.
func (c *Call) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

// Errorf returns an error for this call. kind is one of the Err values of package provider.
func (c *Call) Errorf(kind error, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Provider: c.Endpoint.Name, Model: c.Model.ID, Message: fmt.Sprintf(format, args...)}
}

// NoteUnsupported adds a note that the model does not support parameter.
func (c *Call) NoteUnsupported(parameter string) {
	c.Notef("%s does not support %s, so it was not sent", c.Model.ID, parameter)
}

var validEfforts = []provider.Effort{provider.EffortMinimal, provider.EffortLow, provider.EffortMedium, provider.EffortHigh, provider.EffortMax}

func (c *Call) validateRequest(service *Service) error {
	switch effort := c.Request.Effort; {
	case service.NeedsKey && c.Endpoint.Key == "":
		return c.Errorf(provider.ErrAuth, "the API key is empty, so no request was sent; pass a key to the adapter")
	case len(c.Request.Messages) == 0:
		return c.Errorf(provider.ErrBadRequest, "Request.Messages is empty")
	case effort != "" && !slices.Contains(validEfforts, effort):
		return c.Errorf(provider.ErrBadRequest, "effort %q is not one of %v", effort, validEfforts)
	}
	for index := range c.Request.Messages {
		for _, image := range c.Request.Messages[index].Images {
			if !c.Model.Images {
				return c.Errorf(provider.ErrBadRequest, "this model does not support image input; select a model that does")
			}
			if service.ImageTypes != nil && !slices.Contains(service.ImageTypes, image.MIME) {
				return c.Errorf(provider.ErrBadRequest, "image type %q is not supported; convert the image to one of %s",
					image.MIME, strings.Join(service.ImageTypes, ", "))
			}
		}
	}
	return nil
}
