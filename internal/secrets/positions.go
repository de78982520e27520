package secrets

import (
	"slices"
	"strings"
)

// addPassword redacts a value in the position of a password, unless it is a placeholder or a label.
func (s *scanner) addPassword(start, end int) {
	if value := s.text[start:end]; canBePassword(value) && !isInMarker(s.text, start) {
		s.addSpan(start, end, kindPassword, s.rateChosenPassword(value))
	}
}

// hasSecretForm reports whether value is generated or looks like a password.
func hasSecretForm(value string) bool {
	return looksLikePassword(value) || isRandomPassword(value) || isHexadecimal(value)
}

// findAuthorization examines the value after "Bearer " or "Basic ", and returns the index at which the scan continues.
func findAuthorization(s *scanner, start int) int {
	end := skipForward(truncateAfter(s.text, start, maxValueLength), start, dotted|base64Symbol)
	value := s.text[start:end]
	if !looksGenerated(value) || isPlaceholder(value) {
		return start
	}
	end = skipForward(s.text, end, dotted|base64Symbol)
	level := uncertain
	if isGenerated(value) {
		level = certain
	}
	s.addSpan(start, start+len(strings.TrimRight(s.text[start:end], ".")), "authorization", level)
	return end
}

// findURLCredentials examines the text after "://".
func findURLCredentials(s *scanner, start int) {
	rest := s.text[start:skipForward(truncateAfter(s.text, start, maxValueLength), start, unquoted)]
	for _, prefix := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/"} {
		if path, isWebhook := strings.CutPrefix(rest, prefix); isWebhook {
			if path = path[:skipForward(path, 0, base64URL|base64Symbol)]; looksGenerated(path) && !isPlaceholder(path) {
				s.addSpan(start+len(prefix), start+len(prefix)+len(path), "webhook", certain)
			}
		}
	}
	authority, _, _ := strings.Cut(rest, "/")
	if userEnd := strings.LastIndexByte(authority, '@'); userEnd > 0 {
		findUserPassword(s, start, start+userEnd, ":")
	}
}

// findUserPassword examines text[start:end], which is a user and a password joined by separator, or only a token.
func findUserPassword(s *scanner, start, end int, separator string) {
	user, password, _ := strings.Cut(s.text[start:end], separator)
	switch {
	case strings.Contains(s.text[start:end], markerPrefix):
	case canBePassword(password):
		s.addPassword(end-len(password), end)
	case len(user) >= minUnnamedLength && containsOnly(user, base64URL) && looksGenerated(user):
		s.addSpan(start, start+len(user), kindToken, certain)
	}
}

// findSQLPassword examines IDENTIFIED BY and IDENTIFIED WITH plugin BY. The keyword is text[start:end].
func findSQLPassword(s *scanner, start, end int) {
	if !hasSuffixFold(s.text[:start], "identi") {
		return
	}
	isUpperCase := isClassAt(s.text, start, upper)
	if pluginEnd := skipForward(truncateAfter(s.text, end, 64), end+1, identifier); hasSuffixFold(s.text[:end], "with") {
		if !hasPrefixFold(s.text[min(pluginEnd, len(s.text)):], " by") {
			return
		}
		end = pluginEnd + len(" by")
	}
	value := parseArgument(s.text, skipForward(s.text, end, blank))
	if isUpperCase && value.isQuoted || (isUpperCase || value.isQuoted) && hasSecretForm(value.text) ||
		hasSuffixFold(s.text[:start], "' identi") && containsClass(value.text, digit) {
		s.addPassword(value.start, value.end)
	}
}

// A passwordOption is a command-line option whose value is, or contains, a password.
type passwordOption struct {
	option     string
	commands   []string
	separator  string // between the user and the password, if the value has both
	isAttached bool   // the value follows the option without a space
}

var passwordOptions = []passwordOption{
	{option: "-p", commands: []string{"mysql", "mariadb", "7z", "rar "}, isAttached: true},
	{option: "-p", commands: []string{"sshpass", " login", "mongo", "cqlsh", "rabbitmqadmin", "cypher-shell", "useradd", "security ", "signtool"}},
	{option: "-P", commands: []string{"sqlcmd", "bcp ", "zip ", "mosquitto_", "ipmitool", "isql", "security "}}, //nolint:misspell // the name of a program
	{option: "-a", commands: []string{"redis-", "valkey-"}},
	{option: "-w", commands: []string{"ldap", "security "}},
	{option: "-N", commands: []string{"ssh-keygen"}},
	{option: "-k", commands: []string{"openssl "}},
	{option: "-a", commands: []string{"http ", "https "}, separator: ":"},
	{option: "-u", commands: []string{"curl"}, separator: ":"},
	{option: "-U", commands: []string{"curl"}, separator: ":"},
	{option: "--user", commands: []string{"curl", "etcdctl"}, separator: ":"},
	{option: "--proxy-user", commands: []string{"curl"}, separator: ":"},
	{option: "-u", commands: []string{"lftp"}, separator: ","},
	{option: "-U", commands: []string{"smbclient", "rpcclient"}, separator: "%"},
}

// findOptionValue examines the option text[start:end], which may include the preceding space or quote.
func findOptionValue(s *scanner, start, end int) {
	option := strings.TrimLeft(s.text[start:end], ` "'`)
	valueStart := end
	switch {
	case hasAnyPrefix(s.text[end:], `", `, `', `): // an element of an argument list
		valueStart += len(`", `)
	case isByteAt(s.text, end, " ="):
		valueStart++
	}
	var command string
	for _, known := range passwordOptions {
		if known.option != option || known.isAttached && valueStart > end {
			continue
		}
		if command == "" {
			command = s.getCommandBefore(start + 1)
		}
		if !containsAnySubstring(command, known.commands...) {
			continue
		}
		switch value := parseArgument(s.text, valueStart); {
		case isByteAt(value.text, 0, "-"), valueStart == end && !known.isAttached && isPlainWords(value.text):
		case known.separator != "":
			findUserPassword(s, value.start, value.end, known.separator)
		case containsClass(value.text, letter): // not a port
			s.addPassword(value.start, value.end)
		}
	}
}

// getCommandBefore returns the part of a command line that precedes index, including its continued lines.
func (s *source) getCommandBefore(index int) string {
	window := sliceBefore(s.text, index, maxValueLength)
	before, _ := cutLastLine(window)
	for before != "" && hasSuffixFold(strings.TrimRight(before, "\r"), `\`, ",", "`") {
		before, _ = cutLastLine(before)
	}
	command := window[len(before):]
	for _, separator := range [...]string{"&& ", "; ", "| "} {
		if _, after, isFound := strings.CutLast(command, separator); isFound {
			command = after
		}
	}
	return command
}

// findCommandArgument examines the positional arguments of command, which start at start.
func findCommandArgument(s *scanner, command string, start int) {
	line := truncateAfter(s.text, start, maxValueLength)
	line = line[:findLineEnd(line, start)]
	switch command {
	case "sqlplus ", "thin:":
		if userEnd := strings.LastIndexByte(line[start:], '@'); userEnd > 0 {
			findUserPassword(s, max(start, skipBackward(line, start+userEnd, unquoted)), start+userEnd, "/")
		}
	case "echo ", "printf ":
		findPipedPassword(s, line, start)
	default:
		for start < len(line) {
			value := parseArgument(line, start)
			if hasSecretForm(value.text) {
				s.addPassword(value.start, value.end)
			}
			start = max(start, value.end) + 1
		}
	}
}

// findPipedPassword examines the argument of echo or printf, if its output goes to a consumer of passwords.
func findPipedPassword(s *scanner, line string, start int) {
	offset := strings.LastIndexAny(line[start:], "|>")
	if offset < 0 {
		return
	}
	consumer := line[start+offset:]
	if !containsAnySubstring(consumer, "passw", "sudo -S", " login", "secret", "_pass", "kinit", "cryptsetup") {
		return
	}
	for _, option := range [...]string{"-n ", "-e ", "'%s' ", `"%s" `} {
		if strings.HasPrefix(line[start:], option) {
			start += len(option)
		}
	}
	switch value := parseArgument(line, start); {
	case strings.Contains(consumer, "chpasswd"):
		findUserPassword(s, value.start, value.end, ":")
	case hasSecretForm(value.text):
		s.addPassword(value.start, value.end)
	}
}

// findCredentialPair examines a call or tuple of exactly two strings after nameEnd, as in auth=("user", "password").
func findCredentialPair(s *scanner, nameEnd int) {
	text := truncateAfter(s.text, nameEnd, maxValueLength)
	index := nameEnd
	for isByteAt(text, index, " =") {
		index++
	}
	if !isByteAt(text, index, "(") || !hasSuffixFold(text[:nameEnd], "auth", "login", "credential", "credentials", "userpassword", "authentication") {
		return
	}
	user := parseQuotedLiteral(text, index+1)
	if !user.isQuoted || !isByteAt(text, user.end+1, ",") {
		return
	}
	password := parseQuotedLiteral(text, skipForward(text, user.end+2, blank))
	if password.isQuoted && isByteAt(text, password.end+1, ")") && !containsClass(password.text, blank) {
		s.addPassword(password.start, password.end)
	}
}

// findLastField examines the last of fieldCount colon-separated fields that extend from start to the end of the line.
func findLastField(s *scanner, start, fieldCount int) {
	value := parseArgument(s.text, start)
	if _, password, _ := strings.CutLast(value.text, ":"); !value.isQuoted && strings.Count(value.text, ":") == fieldCount-1 {
		s.addPassword(value.end-len(password), value.end)
	}
}

// findChinesePassword examines the word after the Chinese for "password" or "key", which ends at start.
func findChinesePassword(s *scanner, start int) {
	window := truncateAfter(s.text, start, maxValueLength)
	start = len(window) - len(strings.TrimLeft(window[start:], " :：=是为"))
	end := skipForward(window, start, dotted|passwordSymbol)
	if value := window[start:end]; hasSecretForm(value) {
		s.addSpan(start, end, kindPassword, uncertain)
	}
}

// findSingleValue redacts the content of a file that is named after a secret and contains one word.
func (s *scanner) findSingleValue() {
	if !s.isSingleValue {
		return
	}
	value := strings.TrimSpace(strings.TrimPrefix(s.text, "\ufeff"))
	if !strings.ContainsAny(value, "\n\"") && (!containsClass(value, blank) || isPassphrase(value)) {
		start := strings.Index(s.text, value)
		s.addPassword(start, start+len(value))
	}
}

// findTableColumns redacts the columns of a CSV or TSV file whose header is the name of a secret.
func (s *scanner) findTableColumns() {
	if s.separator == "" {
		return
	}
	header, _, _ := strings.Cut(s.text, "\n")
	var roles []role
	for name := range strings.SplitSeq(header, s.separator) {
		roles = append(roles, parseName(name).classifyRole())
	}
	if slices.Max(roles) < roleToken {
		return
	}
	start, column, isInQuotes := len(header)+1, 0, false
	for index := start; index <= len(s.text); index++ {
		isRowEnd := index == len(s.text) || s.text[index] == '\n'
		isInQuotes = !isRowEnd && isInQuotes != (s.text[index] == '"')
		if !isRowEnd && (isInQuotes || !isByteAt(s.text, index, s.separator)) {
			continue
		}
		value := strings.Trim(s.text[start:index], "\" \r")
		if column < len(roles) && (roles[column] == rolePassword && !s.isTranslation || roles[column] >= roleToken && isGenerated(value)) {
			start += strings.Index(s.text[start:index], value)
			s.addPassword(start, start+len(value))
		}
		if start, column = index+1, column+1; isRowEnd {
			column = 0
		}
	}
}
