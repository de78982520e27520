package secrets

import (
	"path"
	"strings"
	"unicode/utf8"
)

// splitPath returns the directory and the name of filePath in lower case, without the suffix of a backup copy.
func splitPath(filePath string) (directory, name string) {
	directory, name = path.Split(strings.ToLower(strings.ReplaceAll(filePath, `\`, "/")))
	name = strings.TrimRight(strings.TrimSuffix(name, "::$data"), "~. ") // aliases of the same file
	for _, suffix := range [...]string{".bak", ".old", ".orig", ".backup", ".save", ".swp"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return directory, name
}

// IsCredentialFile reports whether the purpose of a file with this path, in any letter case,
// is to store secrets. Templates such as .env.example and public keys are not credential files.
func IsCredentialFile(filePath string) bool {
	directory, name := splitPath(filePath)
	switch name {
	case ".envrc", ".npmrc", ".pypirc", ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".my.cnf", ".htpasswd", ".git-credentials",
		".dockercfg", ".s3cfg", ".boto", ".vault-token", ".dev.vars", ".terraformrc", "kubeconfig", "credentials.json",
		".credentials.json", "credentials.toml", "credentials.tfrc.json", "application_default_credentials.json", "secrets.json",
		"secrets.yaml", "secrets.yml", "secrets.toml", ".secrets", ".claude.json", "claude_desktop_config.json":
		return true
	}
	switch path.Base(directory) + "/" + name {
	case ".aws/credentials", ".gem/credentials", ".cargo/credentials", ".docker/config.json", ".kube/config", ".codex/auth.json":
		return true
	}
	return isVaultPasswordFile(name) || hasCredentialExtension(name) || isEnvironmentFile(name) || isSSHKeyOrHistory(name)
}

func isVaultPasswordFile(name string) bool {
	switch strings.TrimPrefix(strings.TrimSuffix(name, ".txt"), ".") {
	case "vault_pass", "vault-pass", "vaultpass", "vault_password", "vault-password":
		return true
	}
	return false
}

func hasCredentialExtension(name string) bool {
	switch path.Ext(name) {
	case ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab", ".tfstate", ".ovpn", ".kubeconfig":
		return true
	case ".pem":
		return strings.Contains(name, "key") && !hasWordPrefix(name, "pub") || !hasWordPrefix(name, "cert", "cacert", "ca.", "ca-", "chain", "fullchain", "pub")
	case ".json":
		return hasAnyPrefix(name, "client_secret", "service-account", "service_account") && !isTemplateFile(name)
	}
	return false
}

func isEnvironmentFile(name string) bool {
	extension := path.Ext(name)
	switch extension {
	case ".pub", ".go", ".js", ".mjs", ".ts", ".py", ".rs", ".md":
		return false
	}
	isDotEnv := strings.HasPrefix(name, ".env") && !isClassAt(name, len(".env"), letter)
	isForStage := strings.Contains(name, ".env.") && hasWordPrefix(extension, "local", "prod", "dev", "stag")
	return (extension == ".env" || isDotEnv || isForStage) && !isTemplateFile(name)
}

func isSSHKeyOrHistory(name string) bool {
	return strings.HasPrefix(name, "id_") && hasWordPrefix(name, "rsa", "dsa", "ecdsa", "ed25519") && path.Ext(name) == "" ||
		strings.HasPrefix(name, ".") && strings.HasSuffix(name, "_history")
}

func isTemplateFile(name string) bool {
	return hasWordPrefix(name, "example", "sample", "template", "tmpl", "tpl", "dist", "schema")
}

// ContainsSecret reports whether the content of the credential file at filePath is a finding.
// Binary content, such as a keystore, counts as a secret.
func (r *Redactor) ContainsSecret(filePath, content string) bool {
	if r.RedactKeys(content) != content {
		return true
	}
	return containsCredential(filePath, content)
}

// containsCredential applies the rules for credential files to content. There, an uncertain hit is also a finding.
func containsCredential(filePath, content string) bool {
	if strings.Contains(content, "\x00") || !utf8.ValidString(content) {
		return true
	}
	_, name := splitPath(filePath)
	s := scanner{source: source{scanOptions{isConfig: true}, content}}
	s.isSingleValue = isVaultPasswordFile(name) || hasSuffixFold(name, ".key", ".vault-token", ".secrets")
	s.findTokens()
	s.findKeywords()
	s.findSymbolPasswords()
	s.findSingleValue()
	if len(s.spans) > 0 {
		return true
	}
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && canBePassword(extractPositionalPassword(name, line)) {
			return true
		}
	}
	return false
}

// extractPositionalPassword returns the password on a line of a file whose format gives it no assignment, or "".
func extractPositionalPassword(name, line string) (password string) {
	switch name {
	case ".pgpass", "pgpass.conf", ".htpasswd":
		_, password, _ = strings.CutLast(line, ":")
		return strings.Trim(password, "${}")
	case ".netrc", "_netrc":
		_, password, _ = strings.Cut(line, "password ")
	}
	return password
}

// selectScanOptions derives the options for a file from its path.
func selectScanOptions(filePath string) (options scanOptions) {
	directory, name := splitPath(filePath)
	options.isExample = isTemplateFile(strings.TrimPrefix(path.Ext(name), ".")) || strings.Contains(name, ".example.")
	for _, suffix := range [...]string{".example", ".sample", ".dist", ".template", ".j2", ".erb", ".tmpl", ".tpl"} {
		name = strings.TrimSuffix(name, suffix)
	}
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	switch extension {
	case ".yaml", ".yml", ".ini", ".cfg", ".cnf", ".conf", ".properties", ".env":
		options.isConfig = true
	case ".go", ".py", ".js", ".mjs", ".jsx", ".ts", ".tsx", ".java", ".kt", ".cs", ".rs", ".rb", ".php", ".c", ".h", ".cc", ".cpp", ".swift", ".scala", ".dart":
		options.isSource = true
	case ".csv":
		options.separator = ","
	case ".tsv":
		options.separator = "\t"
	case ".po", ".pot", ".xlf", ".xliff", ".strings", ".arb", ".ftl":
		options.isTranslation = true
	case ".md", ".mdx", ".rst", ".adoc":
		options.isExample = true
	}
	// Only the nearest directories count, because filePath may be absolute and the project may be under any directory.
	const maxDepth = 4
	for depth, rest := 0, strings.TrimSuffix(directory, "/"); depth < maxDepth && rest != ""; depth++ {
		separator := strings.LastIndexByte(rest, '/')
		switch rest[max(separator, strings.LastIndexByte(rest, '.'))+1:] { // Shop.Tests counts as tests
		case "locale", "locales", "i18n", "l10n", "lang", "langs", "languages", "translations", "localization", "messages":
			options.isTranslation = true
		case "test", "tests", "spec", "__tests__", "testdata", "fixtures", "docs":
			options.isExample = true
		}
		rest = rest[:max(0, separator)]
	}
	options.isTranslation = options.isTranslation || hasAnyPrefix(name, "messages.", "messages_", "strings.xml")
	options.isTranslation = options.isTranslation && (!options.isSource || hasSuffixFold(extension, ".php", ".js", ".ts"))
	options.isExample = options.isExample || strings.HasPrefix(stem, "test_") || hasSuffixFold(stem, "_test", ".test", "_spec", ".spec")
	options.isSingleValue = isSingleValueFile(directory, stem, extension)
	return options
}

// isSingleValueFile reports whether a file without a structured format is named after a secret, or is in a directory of secrets.
func isSingleValueFile(directory, stem, extension string) bool {
	if extension != "" && extension != ".txt" {
		return parseName(extension).classifyRole() >= roleToken
	}
	return hasSuffixFold(directory, "secrets/", "credentials/") || parseName(stem).classifyRole() >= roleToken || hasSuffixFold(stem, "_key", "-key")
}
