package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const module = "github.com/ex-mcp/ex-mcp-server/"

// listPackages returns a list-valued field of go list for each package, by its path within the module.
func listPackages(t *testing.T, field string, patterns ...string) map[string][]string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-f", `{{.ImportPath}} {{join .` + field + ` " "}}`}, patterns...)...)
	cmd.Dir = "../.."
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(fields[0], module)
		packages[name] = fields[1:]
		// The test cache tracks only the files that the test process itself accesses.
		sources, _ := filepath.Glob(filepath.Join("../..", name, "*.go"))
		for _, source := range sources {
			_, _ = os.Stat(source)
		}
	}
	return packages
}

func matchPattern(pattern, name string) bool {
	return regexp.MustCompile("^(" + pattern + ")$").MatchString(name)
}

// layers lists the packages from lowest to highest. A package imports only packages of
// lower layers, and of its own if the layer allows that. The first matching pattern applies.
var layers = []struct {
	pattern           string
	allowsPeerImports bool
}{
	{"internal/.*", true},
	{"pkg/provider", false},
	{"pkg/provider/(internal/.*|transport|telemetry)", true},
	{"pkg/provider/(openaicompat|anthropic|openai|gemini|subprocess|providertest)(/.*)?", true},
	{"pkg/provider/.*", false},
	{"pkg/router", false},
	{"pkg/mcptools/(report|thread(/.*)?|internal/jsonobject)", true},
	{"pkg/mcptools/internal/callerror", false},
	{"pkg/mcptools/internal/(document|calllog)", false},
	{"pkg/mcptools/internal/conversation", false},
	{"pkg/mcptools/internal/(collect|retrieval|prompt)", false},
	{"pkg/mcptools/internal/dispatch", false},
	{"pkg/mcptools/internal/(review|consensus)", false},
	{"pkg/mcptools/internal/(pipeline|jobs)", false},
	{"pkg/mcptools", false},
	{"pkg/mcptools/(treesitter|gosdk)", false},
	{"pkg/app(/.*)?", true},
	{"cmd/.*", false},
}

// forbiddenImports are the imports of lower layers that are still not allowed.
var forbiddenImports = []struct{ importer, imported string }{
	{"pkg/(router|mcptools.*)", "pkg/provider/.*"},
	{"pkg/mcptools.*", "pkg/router|internal/transport/.*"},
	{"pkg/.*", "pkg/provider/(providertest|telemetry)"},
	{"cmd/.*", "(.*/)?internal/.*"},
}

func findLayer(t *testing.T, name string) int {
	t.Helper()
	for index, layer := range layers {
		if matchPattern(layer.pattern, name) {
			return index
		}
	}
	t.Fatalf("no layer contains %s", name)
	return -1
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	for name, imports := range listPackages(t, "Imports", "./pkg/...", "./internal/...", "./cmd/...") {
		layer := findLayer(t, name)
		for _, importPath := range imports {
			imported, isOwn := strings.CutPrefix(importPath, module)
			if !isOwn {
				continue
			}
			importedLayer := findLayer(t, imported)
			isAllowed := importedLayer < layer || importedLayer == layer && layers[layer].allowsPeerImports
			for _, forbidden := range forbiddenImports {
				if matchPattern(forbidden.importer, name) && matchPattern(forbidden.imported, imported) {
					isAllowed = false
				}
			}
			if !isAllowed {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}

func TestOneToolFileImportsMCPGo(t *testing.T) {
	var importers []string
	for name, files := range listPackages(t, "GoFiles", "./pkg/mcptools/...") {
		for _, file := range files {
			source, err := os.ReadFile(filepath.Join("../..", name, file))
			assert.NoError(t, err)
			if strings.Contains(string(source), `"github.com/mark3labs/mcp-go/`) {
				importers = append(importers, file)
			}
		}
	}
	if !slices.Equal(importers, []string{"mcp.go"}) {
		t.Errorf("expected only mcp.go to import mcp-go, actual %v", importers)
	}
}

func TestLibrariesLinkNoUnneededDependency(t *testing.T) {
	const databases = `database/sql|modernc.org/.*|github.com/redis/.*|github.com/tree-sitter/.*`
	for name, dependencies := range listPackages(t, "Deps", "./pkg/provider/...", "./pkg/router", "./pkg/mcptools") {
		for _, dependency := range dependencies {
			if matchPattern(databases, dependency) || name != "pkg/mcptools" && strings.Contains(dependency, "mcp-go") ||
				name != "pkg/provider/telemetry" && strings.Contains(dependency, "opentelemetry") {
				t.Errorf("%s links %s", name, dependency)
			}
		}
	}
}

func TestLibrariesUseNoGlobalStateAndExportNoInternalType(t *testing.T) {
	for name, files := range listPackages(t, "GoFiles", "./pkg/...") {
		if strings.HasPrefix(name, "pkg/app") {
			continue
		}
		for _, file := range files {
			parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join("../..", name, file), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for _, used := range listSelectors(parsed) {
				if matchPattern(`os\.(Getenv|LookupEnv|Environ|Stdout|Stderr)|slog\.(Default|SetDefault)|fmt\.Print.*|log\.(Print|Fatal).*`, used) {
					t.Errorf("%s/%s uses %s", name, file, used)
				}
			}
			if !strings.Contains(name, "/internal/") {
				for _, exposed := range findInternalTypesInAPI(parsed) {
					t.Errorf("%s/%s exports %s", name, file, exposed)
				}
			}
		}
	}
}

func listSelectors(node ast.Node) (names []string) {
	for n := range ast.Preorder(node) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			names = append(names, fmt.Sprint(selector.X, ".", selector.Sel))
		}
	}
	return names
}

func findInternalTypesInAPI(file *ast.File) (exposed []string) {
	var internal []string
	for _, spec := range file.Imports {
		if imported, _ := strconv.Unquote(spec.Path.Value); strings.Contains(imported, "/internal/") {
			internal = append(internal, path.Base(imported))
		}
	}
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		var public ast.Node = declaration
		if function, ok := declaration.(*ast.FuncDecl); ok {
			if public = function.Type; function.Recv != nil && !hasExportedReceiver(function.Recv) {
				continue
			}
		}
		for _, name := range listSelectors(public) {
			if pkg, _, _ := strings.Cut(name, "."); slices.Contains(internal, pkg) {
				exposed = append(exposed, name)
			}
		}
	}
	return exposed
}

func hasExportedReceiver(receiver *ast.FieldList) bool {
	for n := range ast.Preorder(receiver.List[0].Type) {
		if name, ok := n.(*ast.Ident); ok {
			return name.IsExported()
		}
	}
	return false
}
