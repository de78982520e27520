// Package team tests the configuration in deploy/ against real Redis and nginx, and
// runs the MCP conformance suite. Its tests need the build tag "peers".
package team
