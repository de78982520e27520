package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/envfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// A setter parses value into a field. Its error message follows the variable's
// name, and never quotes value, which may be a misplaced key.
type setter func(value string) error

// bind returns a setter that stores the result of parse in field.
func bind[T any](field *T, parse func(string) (T, error)) setter {
	return func(value string) error {
		parsed, err := parse(value)
		if err == nil {
			*field = parsed
		}
		return err
	}
}

func bindString(field *string) setter {
	return bind(field, func(value string) (string, error) { return value, nil })
}

func splitList(value, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// listSeparators also covers lists that are written as JSON arrays.
const listSeparators = ",; \t\"'[]"

func splitLowerCase(value string) []string { return splitList(strings.ToLower(value), listSeparators) }

// bindNames stores a list in lower case.
func bindNames(field *[]string) setter {
	return bind(field, func(value string) ([]string, error) { return splitLowerCase(value), nil })
}

// parseModels preserves letter case, because an unknown model ID is sent unchanged.
func parseModels(value string) ([]string, error) { return splitList(value, listSeparators), nil }

// allowZero returns a setter that ignores "0" and passes other values to set.
func allowZero(set setter) setter {
	return func(value string) error {
		if value == "0" {
			return nil
		}
		return set(value)
	}
}

func parseBool(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func bindBool(field *bool) setter { return bind(field, parseBool) }

func bindNegatedBool(field *bool) setter {
	return bind(field, func(value string) (bool, error) {
		parsed, err := parseBool(value)
		return !parsed, err
	})
}

func bindOptionalBool(field **bool) setter {
	return bind(field, func(value string) (*bool, error) {
		parsed, err := parseBool(value)
		return &parsed, err
	})
}

func bindEnum(field *string, choices ...string) setter {
	return bind(field, func(value string) (string, error) {
		if value = strings.ToLower(value); !slices.Contains(choices, value) {
			return "", fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		return value, nil
	})
}

func bindRange[T int | int64](field *T, minimum, maximum T) setter {
	return bind(field, func(value string) (T, error) {
		number, err := strconv.ParseInt(value, 10, 64)
		if err != nil || number < int64(minimum) || number > int64(maximum) {
			return 0, fmt.Errorf("must be an integer from %d to %d, with digits only", minimum, maximum)
		}
		return T(number), nil
	})
}

func bindCount[T int | int64](field *T) setter { return bindRange(field, 1, math.MaxInt32) }

func parsePositiveNumber(value string) (float64, error) {
	if number, err := strconv.ParseFloat(value, 64); err == nil && number > 0 && number < 1e9 {
		return number, nil
	}
	return 0, errors.New("must be a number greater than 0 with no unit, such as 5 or 0.5")
}

func bindDuration(field *time.Duration, unit time.Duration) setter {
	const maxDuration = 100 * 365 * 24 * time.Hour
	return bind(field, func(value string) (time.Duration, error) {
		number, err := parsePositiveNumber(value)
		return time.Duration(min(number*float64(unit), float64(maxDuration))), err
	})
}

func bindSeconds(field *time.Duration) setter { return bindDuration(field, time.Second) }

func parseByteSize(value string) (int64, error) {
	digits, unit := strings.TrimRight(strings.ToUpper(value), "IB"), 1.0
	if index := strings.IndexAny(digits, "KMG"); index >= 0 && index == len(digits)-1 {
		digits, unit = digits[:index], math.Pow(1024, float64(1+strings.IndexByte("KMG", digits[index])))
	}
	if number, err := parsePositiveNumber(strings.TrimSpace(digits)); err == nil && number*unit >= 1024 {
		return int64(number * unit), nil
	}
	return 0, errors.New("must be a size of at least 1KB, such as 20MB")
}

func parseLogLevel(value string) (level slog.Level, _ error) {
	name := strings.NewReplacer("WARNING", "WARN", "CRITICAL", "ERROR", "TRACE", "DEBUG").Replace(strings.ToUpper(value))
	if level.UnmarshalText([]byte(name)) != nil {
		return 0, errors.New("must be DEBUG, INFO, WARNING or ERROR")
	}
	return level, nil
}

// parseKey rejects copy-and-paste artifacts, which a vendor would report only as an invalid key.
func parseKey(value string) (string, error) {
	value = strings.ReplaceAll(value, ", ", ",") // in a list of keys
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		return "", errors.New("contains a space, a quotation mark or a non-ASCII character; set it to only the key")
	}
	return value, nil
}

func parseURL(value string) (string, error) {
	parsed, err := url.Parse(value)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.ContainsFunc(value, unicode.IsSpace) {
		return "", errors.New("must be a URL that starts with http:// or https://")
	}
	return value, nil
}

func parseHosts(value string) ([]string, error) {
	hosts := splitLowerCase(value)
	for _, host := range hosts {
		if parsed, err := url.Parse("//" + host); err != nil || parsed.Host != host || strings.Contains(host, "*") {
			return nil, errors.New("must list host names with optional ports, such as mcp.example.com, with no scheme, path or wildcard")
		}
	}
	return hosts, nil
}

func parsePathMap(value string) (mappings []mcptools.PathMapping, _ error) {
	for _, pair := range splitList(value, ",;") {
		paths := splitList(pair, "=")
		if len(paths) != 2 || !filepath.IsAbs(paths[1]) {
			return nil, errors.New(`must be client=server pairs of absolute paths, such as C:\=/mnt/c`)
		}
		mappings = append(mappings, mcptools.PathMapping{Client: paths[0], Server: paths[1]})
	}
	return mappings, nil
}

const rootSeparators = ",;" + string(filepath.ListSeparator)

func (s *Source) parseWorkspaceRoots(value string) (roots []string, _ error) {
	for _, path := range splitList(value, rootSeparators) {
		root, err := s.resolvePath("EX_WORKSPACE_ROOTS", path)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	if roots == nil {
		return nil, errors.New("must list at least one directory")
	}
	return roots, nil
}

func (s *Source) parseStateDirectory(value string) (string, error) {
	return s.resolvePath("EX_STATE_DIR", value)
}

func (s *Source) parseToolCallPath(value string) (string, error) { return s.expandPath(value, "") }

// A catalogFile is the absolute path of a model catalog, and its entries.
type catalogFile struct {
	path    string
	entries []openaicompat.CatalogEntry
}

// bindCatalog reads the catalog that the first set variable in names specifies.
func (s *Source) bindCatalog(names string, catalog *catalogFile) setter {
	return func(value string) (err error) {
		name := lists.Filter(strings.Fields(names), s.isSet)[0]
		if catalog.path, err = s.resolvePath(name, value); err != nil {
			return err
		}
		data, err := readLimitedFile(catalog.path)
		if envfile.HasInvalidBytes(data) {
			err = fmt.Errorf("%s is not UTF-8; save it as UTF-8", catalog.path)
		} else if err == nil {
			catalog.entries, err = openaicompat.ParseCatalog(textfile.Decode(data))
		}
		if err != nil {
			return fmt.Errorf("specifies an unusable model catalog: %w", err)
		}
		return nil
	}
}

// bindToolList stores a list of tools. An unknown tool is only a warning, because
// the files of EX and PAL list tools that this program does not have.
func (s *Settings) bindToolList(label string, field *[]string) setter {
	return func(value string) error {
		*field = splitLowerCase(value)
		knownTools := append(mcptools.ToolNames(), mcptools.ClinkToolName)
		for _, tool := range *field {
			if !slices.Contains(knownTools, tool) {
				s.addWarning("%s contains the unknown tool %q%s", label, tool, formatSuggestion(findTypoTarget(tool, knownTools)))
			}
		}
		return nil
	}
}

func (s *Settings) bindProxy(name string) setter {
	return func(value string) error {
		s.Proxy[name] = value
		return nil
	}
}
