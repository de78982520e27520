package transport

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// A Fault is a parsed error response. Its message is not yet redacted.
type Fault struct {
	provider.Error
	// Retry reports that the server did not process the request, and that resending it may succeed.
	Retry bool
	// Hint is appended to the message. If it is empty, the default hint for Kind is used.
	Hint string
	// Body is the raw response body.
	Body []byte
}

// Set sets Kind and Hint. It sets Retry if kind is [provider.ErrRateLimit] or [provider.ErrUnavailable].
func (f *Fault) Set(kind error, hint string) {
	f.Kind, f.Hint = kind, hint
	f.Retry = errors.Is(kind, provider.ErrRateLimit) || errors.Is(kind, provider.ErrUnavailable)
}

// A faultError passes a Fault through error results. [Endpoint.exportError] converts it before it leaves the package.
type faultError struct{ fault *Fault }

func (e faultError) Error() string { return e.fault.Kind.Error() }

// ToError returns an error that contains f. The client redacts and converts it before it reaches the caller.
func (f *Fault) ToError() error { return faultError{f} }

// FindFault returns the fault in an error of [Call.Post], if there is one.
func FindFault(err error) (*Fault, bool) {
	wrapper, ok := errors.AsType[faultError](err)
	return wrapper.fault, ok
}

var defaultHints = map[error]string{
	provider.ErrAuth:         "check the key, and that it belongs to this base URL",
	provider.ErrBilling:      "add credit to the account, or use another provider",
	provider.ErrRateLimit:    "wait and retry",
	provider.ErrOverflow:     "reduce the input, or select a model with a larger context window",
	provider.ErrUnknownModel: "select a model that the provider lists",
}

// exportError converts a faultError to a [*provider.Error] that contains no secret and
// no echo of input, the messages of the request. It returns any other err unchanged.
func (e *Endpoint) exportError(err error, input []provider.Message) error {
	if wrapper, ok := errors.AsType[faultError](err); ok {
		return e.ConvertFault(wrapper.fault, input)
	}
	return err
}

// ConvertFault returns fault with its hint, and with no secret and no echo of input, the messages of the request.
func (e *Endpoint) ConvertFault(fault *Fault, input []provider.Message) *provider.Error {
	converted := fault.Error
	converted.Provider, converted.Code, converted.Message = e.Name, e.SanitizeText(fault.Code), e.SanitizeText(fault.Message)
	if len(input) > 0 && !errors.Is(fault.Kind, provider.ErrRateLimit) {
		converted.Message = redactEchoedInput(converted.Message, input)
	}
	if hint := cmp.Or(fault.Hint, defaultHints[fault.Kind]); hint != "" {
		converted.Message = strings.TrimPrefix(strings.TrimSuffix(converted.Message, ".")+"; "+hint, "; ")
	}
	return &converted
}

// NewError returns an error with the redacted message and the default hint for kind.
func (e *Endpoint) NewError(kind error, message string) *provider.Error {
	return e.ConvertFault(&Fault{Error: provider.Error{Kind: kind, Message: message}}, nil)
}

// ParseFault parses and classifies an error that the server sent inside a 2xx response.
func (e *Endpoint) ParseFault(data []byte) *Fault { return e.parseFault(http.StatusOK, nil, data) }

// parseFault parses and classifies an error response. If status is 200, a status code in the body replaces it.
func (e *Endpoint) parseFault(status int, header http.Header, data []byte) *Fault {
	details := parseErrorBody(data)
	fault := &Fault{Body: data[:min(len(data), wire.MaxErrorBytes)], Error: provider.Error{
		Status:     status,
		Code:       string(cmp.Or(details.Metadata.ErrorType, details.Type, details.Code)),
		Message:    string(details.Message[:min(len(details.Message), wire.MaxErrorBytes)]),
		RetryAfter: parseRetryAfter(header.Get("Retry-After")),
	}}
	if code, _ := strconv.Atoi(string(cmp.Or(details.StatusCode, details.Code))); status == http.StatusOK && code >= 400 && code < 600 {
		fault.Status = code
	}
	fault.classifyByStatus()
	fault.classifyByMessage(string(details.Code))
	if e.classify != nil {
		e.classify(fault)
	}
	if header.Get("X-Should-Retry") == "false" {
		fault.Retry = false
	}
	if errors.Is(fault.Kind, provider.ErrOverflow) {
		fault.Tokens, fault.Window = parseOverflowSizes(fault.Message + " " + string(fault.Body))
	}
	return fault
}

func (f *Fault) classifyByStatus() {
	switch status := f.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.Set(provider.ErrAuth, "")
	case status == http.StatusPaymentRequired:
		f.Set(provider.ErrBilling, "")
	case status == http.StatusRequestEntityTooLarge:
		f.Set(provider.ErrOverflow, "")
	case status == http.StatusTooManyRequests:
		f.Set(provider.ErrRateLimit, "")
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		f.Set(provider.ErrBadRequest, "check the base URL")
	case status/100 == 3:
		f.Set(provider.ErrBadRequest, "the redirect was not followed; if you trust its target, set the base URL to it")
	case status/100 == 4 && status != http.StatusRequestTimeout, status == http.StatusNotImplemented:
		f.Set(provider.ErrBadRequest, "")
	default:
		f.Set(provider.ErrUnavailable, "")
	}
}
