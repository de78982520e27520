package subprocess

import (
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// inheritedVariables is an allow-list, so that a program receives no API key, whatever its name.
var inheritedVariables = strings.Fields(`
	PATH HOME USER LOGNAME LANG LC_ALL TZ TMPDIR
	XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
	HTTPS_PROXY HTTP_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES TEMP TMP`)

// filterEnvironment returns the entries of environment that p may receive.
func (p *program) filterEnvironment(environment []string) []string {
	return lists.Filter(environment, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return lists.ContainsFold(inheritedVariables, name) || lists.ContainsFold(p.loginVariables, name)
	})
}
