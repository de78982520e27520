// Package peers starts real model servers and the official MCP client, and
// tests the binary against them. It requires the build tag peers.
package peers
