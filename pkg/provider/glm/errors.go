package glm

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

const regionHint = "check the key and its region: it is valid for only one of " + InternationalURL + " and " + ChinaURL

// errorCodes maps inclusive ranges of GLM's error codes to kinds. The first match applies.
var errorCodes = []struct {
	first, last int
	kind        error
	hint        string
}{
	{1000, 1005, provider.ErrAuth, regionHint},
	{1113, 1113, provider.ErrBilling, "add credit to the account, and check that the key is a standard API key"},
	{1211, 1211, provider.ErrUnknownModel, ""},
	{1220, 1220, provider.ErrAuth, "this key is not permitted to use this API"},
	{1315, 1315, provider.ErrAuth, "this key type is not permitted to use this API"},
	{1210, 1222, provider.ErrBadRequest, ""},
	{1261, 1261, provider.ErrOverflow, ""},
	{1301, 1301, provider.ErrFiltered, ""},
	{1302, 1302, provider.ErrRateLimit, ""},
	{1305, 1305, provider.ErrUnavailable, ""},
	{1312, 1312, provider.ErrRateLimit, ""},
	{1308, 1321, provider.ErrBilling, "the subscription does not cover this request; wait for its reset, renew it, or use another provider"},
}

const (
	invalidParameterCode = 1210
	concurrencyLimitCode = 1302
)

// classifyFault uses the error code, because the message may be in Chinese.
func classifyFault(fault *openaicompat.Fault) {
	code, _ := strconv.Atoi(fault.Code)
	switch {
	case fault.Status == http.StatusUnauthorized:
		fault.Set(provider.ErrAuth, regionHint)
		return
	case code == invalidParameterCode && errors.Is(fault.Kind, provider.ErrOverflow):
		return // GLM also reports an overflow as an invalid parameter
	case fault.Status == http.StatusNotFound && errors.Is(fault.Kind, provider.ErrBadRequest):
		fault.Hint = "check the base URL, which ends in /api/paas/v4 and has no /v1"
	}
	for _, entry := range errorCodes {
		if code >= entry.first && code <= entry.last {
			fault.Set(entry.kind, entry.hint)
			fault.Concurrency = code == concurrencyLimitCode
			return
		}
	}
}
