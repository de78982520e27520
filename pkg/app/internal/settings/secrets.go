package settings

import (
	"net/url"
	"slices"
	"strings"
)

func isSecretName(name string) bool {
	return slices.Contains([]string{"_KEY", "_TOKEN", "_SECRET", "_PASSWORD"}, name[max(strings.LastIndexByte(name, '_'), 0):])
}

// collectSecrets returns the sorted keys, tokens and URL passwords in the settings
// file and in applied, and the API keys in the environment.
func collectSecrets(source *Source, applied []Value) (secrets []string) {
	addSecret := func(name, value string) {
		if isSecretName(name) {
			secrets = append(secrets, value)
			if strings.HasSuffix(name, "_API_KEY") {
				secrets = append(secrets, splitKeys(value)...)
			}
		} else if parsed, err := url.Parse(value); err == nil {
			if password, isSet := parsed.User.Password(); isSet {
				secrets = append(secrets, password)
			}
		}
	}
	for name, current := range source.file {
		addSecret(name, current.value)
	}
	for name, current := range source.environment {
		if strings.HasSuffix(name, "_API_KEY") {
			addSecret(name, current.value)
		}
	}
	for _, value := range applied {
		addSecret(value.Name, value.value)
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// A Value is a variable that the user set and that is in effect.
type Value struct {
	Name, Origin string

	assignment
}

// FormatRedacted returns the value without its secrets.
func (v Value) FormatRedacted() string {
	if isSecretName(v.Name) {
		return "(set)"
	}
	// A URL's user information or query may contain a key. A proxy URL may have no scheme.
	scheme, rest, hasScheme := strings.Cut(v.value, "://")
	if hasScheme && !strings.HasPrefix(scheme, "{") {
		rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
		return scheme + "://" + rest
	}
	if slices.Contains(proxyNames, v.Name) {
		return v.value[strings.LastIndexByte(v.value, '@')+1:]
	}
	return v.value
}
