package secrets

import "strings"

// findPatches redacts the lines of a credential file in a pasted diff,
// because its values need not have a recognisable name or format.
func (s *scanner) findPatches() {
	const newFileHeader = "\n+++ "
	for index := 0; ; {
		i := strings.Index(s.text[index:], newFileHeader[1:])
		if i < 0 {
			return
		}
		index += i + len(newFileHeader[1:])
		if !strings.HasSuffix(s.text[:index], newFileHeader) {
			continue
		}
		before := s.text[:index-len(newFileHeader)]
		oldPath, isHeader := strings.CutPrefix(before[strings.LastIndexByte(before, '\n')+1:], "--- ")
		newPath, _, _ := strings.Cut(s.text[index:], "\n")
		credentialPath := parseHeaderPath(newPath)
		if !IsCredentialFile(credentialPath) {
			credentialPath = parseHeaderPath(oldPath)
		}
		if isHeader && IsCredentialFile(credentialPath) {
			index = s.redactHunks(credentialPath, min(index+len(newPath)+1, len(s.text)))
		}
	}
}

func parseHeaderPath(header string) string {
	path, _, _ := strings.Cut(header, "\t") // a date may follow
	return strings.Trim(path, "\"\r")
}

// redactHunks redacts each line of the hunks that start at index, and returns their end.
// A line is a finding only if it contains a secret.
func (s *scanner) redactHunks(filePath string, index int) int {
	var previousPrefix byte
	for line := range strings.Lines(s.text[index:]) {
		isNextFile := strings.HasPrefix(line, "--- ") && strings.HasPrefix(s.text[index+len(line):], "+++ ")
		if isNextFile || !strings.ContainsAny(line[:1], "@+- \\\n") {
			break
		}
		content := strings.TrimRight(line[1:], "\r\n")
		if strings.HasPrefix(line, "@@ ") { // git repeats a line of the file after the range
			_, content, _ = strings.Cut(content, " @@")
		}
		if end := index + len(strings.TrimRight(line, "\r\n")); line[0] != '\\' && content != "" && !isMarker(content) {
			level := uncertain
			if containsCredential(filePath, content) {
				level = certain
			}
			s.spans = append(s.spans, span{end - len(content), end, "credential-file", level, line[0] == previousPrefix})
			previousPrefix = line[0]
		}
		index += len(line)
	}
	return index
}

func isMarker(text string) bool {
	return strings.HasPrefix(text, markerPrefix) && strings.IndexByte(text, ']') == len(text)-1
}
