package infer

import "github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"

// dialect contains the name resolution rules that differ between families of
// languages and that source.Language does not express. Lists are space-separated.
type dialect struct {
	selfNames     string // keywords for the receiver
	selfTypeNames string // keywords for the receiver's type
	superNames    string // keywords for the base types
	invokeNames   string // methods that call a function value, such as apply
	callOperators string // methods that make an instance callable

	isDynamic            bool // variables are not declared with a type, and may refer to types
	isOrdered            bool // a local variable is visible only after its declaration
	hasNamespaces        bool // top-level definitions are found by qualified name, in any file
	hasGlobalFunctions   bool // namespaces contain functions as well as types
	hasIncludes          bool // an import inserts a file's text
	hasCrates            bool // Rust's module tree
	hasDefaultExports    bool // a module can be used as its default export
	hasRelativeNames     bool // a qualified name is relative to the current namespace
	hasExtensionMethods  bool // a method can be added to any type
	hasBareCalls         bool // naming a method calls it
	separatesFunctions   bool // a variable never hides a function
	separatesMethods     bool // a field never hides a method
	inheritsOverloads    bool // a method does not hide inherited methods of the same name
	superIsFunction      bool // super() returns the receiver, and does not call a constructor
	dispatchesOnlyTraits bool // only a trait or type parameter has overrides

	prelude *prelude
}

func newDialect(language *source.Language) *dialect {
	var rules dialect
	switch getDialectName(language) {
	case "Python":
		rules = dialect{superNames: "super", callOperators: "__call__", isDynamic: true, superIsFunction: true}
	case "JavaScript":
		rules = dialect{selfNames: "this", superNames: "super", invokeNames: "bind", callOperators: "()", isDynamic: true, hasDefaultExports: true}
	case "Java":
		rules = dialect{
			selfNames: "this", superNames: "super", invokeNames: "apply accept get test call run",
			isOrdered: true, hasNamespaces: true, separatesFunctions: true, separatesMethods: true, inheritsOverloads: true,
		}
	case "Kotlin":
		rules = dialect{
			selfNames: "this", superNames: "super", invokeNames: "invoke", callOperators: "invoke",
			isOrdered: true, hasNamespaces: true, hasGlobalFunctions: true, hasExtensionMethods: true, inheritsOverloads: true,
		}
	case "Rust":
		rules = dialect{selfTypeNames: "Self", isOrdered: true, hasCrates: true, hasExtensionMethods: true, separatesMethods: true, dispatchesOnlyTraits: true}
	case "C":
		rules = dialect{selfNames: "this", callOperators: "operator()", isOrdered: true, hasNamespaces: true, hasIncludes: true}
	case "PHP":
		rules = dialect{
			selfNames: "$this", selfTypeNames: "self static", superNames: "parent", callOperators: "__invoke",
			isDynamic: true, hasNamespaces: true, hasGlobalFunctions: true, hasRelativeNames: true, separatesMethods: true,
		}
	case "Ruby":
		rules = dialect{
			selfNames: "self", superNames: "super",
			isDynamic: true, hasNamespaces: true, hasGlobalFunctions: true, hasBareCalls: true, separatesFunctions: true,
		}
	default:
		rules = dialect{selfNames: "self this cls Self", superNames: "super", hasDefaultExports: true, separatesFunctions: language.ImplicitSelf}
	}
	rules.prelude = loadPrelude(language)
	return &rules
}

// getDialectName returns the family of language, except that Kotlin, which calls Java, has its own rules.
func getDialectName(language *source.Language) string {
	if language.Name == "Kotlin" {
		return language.Name
	}
	return language.Family
}
