//go:build cgo

package treesitter

import (
	"cmp"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// declarator is the result of unwrapping a C or C++ declarator such as "*name(int)".
type declarator struct {
	name        *sitter.Node // nil for an abstract declarator
	function    *sitter.Node // the function declarator that applies directly to name
	initializer *sitter.Node
	isIndirect  bool // name is a pointer, a reference or an array
	isPointer   bool // name is a pointer or an array
	isCallback  bool // name is a pointer to a function
}

func unwrapDeclarator(node *sitter.Node) (result declarator) {
	for range maxExpressionDepth {
		if node == nil {
			break
		}
		inner := node.ChildByFieldName("declarator")
		switch node.Kind() {
		case "function_declarator":
			result.function = node
		case "init_declarator":
			result.initializer = node.ChildByFieldName("value")
		case "parenthesized_declarator":
			inner = getNamedChild(node, -1)
		case "attributed_declarator":
			inner = getNamedChild(node, 0)
		case "reference_declarator":
			inner, result.isIndirect = getNamedChild(node, -1), true
		case "pointer_declarator", "array_declarator":
			result.isPointer, result.isIndirect, result.isCallback, result.function = true, true, result.isCallback || result.function != nil, nil
		case "identifier", "field_identifier", "type_identifier", "qualified_identifier", "destructor_name", "operator_name",
			"template_function", "structured_binding_declarator":
			result.name = node
			return result
		}
		node = inner
	}
	return result
}

// splitQualifiedName returns the last name of a::b<T>::c, and the names before it.
func splitQualifiedName(e *extractor, node *sitter.Node) (name *sitter.Node, qualifier string) {
	for range maxExpressionDepth {
		inner := node.ChildByFieldName("name")
		if inner == nil {
			break
		}
		if scope := node.ChildByFieldName("scope"); scope != nil {
			qualifier = source.JoinNames(qualifier, string(appendName(nil, e.getBytes(cmp.Or(scope.ChildByFieldName("name"), scope)))))
		} else if node.Kind() == "qualified_identifier" && qualifier == "" {
			qualifier = "#root"
		}
		node = inner
	}
	return node, qualifier
}

// addQualifiedName adds a symbol whose name may have a qualifier and type arguments.
func addQualifiedName(e *extractor, symbol mcptools.Symbol, node *sitter.Node) {
	name, qualifier := splitQualifiedName(e, node)
	switch symbol.Kind {
	case mcptools.SymbolCall, mcptools.SymbolUse:
		if qualifier != "" {
			symbol.Value = "#scope(" + qualifier + ")"
		}
		for range maxExpressionDepth {
			if arguments := node.ChildByFieldName("arguments"); arguments != nil {
				symbol.Type = "(" + e.formatExpressions(listNamedChildren(arguments), true) + ")"
			}
			if node = node.ChildByFieldName("name"); node == nil {
				break
			}
		}
	case mcptools.SymbolImport:
		symbol.Value = source.JoinNames(qualifier, string(appendName(nil, e.getBytes(name))))
	default:
		symbol.Qualifier = qualifier
	}
	e.addSymbol(symbol, name)
}

// formatExpressions returns nodes as a comma-separated list.
func (e *extractor) formatExpressions(nodes []*sitter.Node, isType bool) string {
	e.appendExpressions(nodes, expansion{isType: isType})
	defer func() { e.buffer = e.buffer[:0] }()
	return e.internString(e.buffer)
}

// addDeclarator adds the function, alias or variable that node declares. The Type of symbol is the declaration's type specifier.
func addDeclarator(e *extractor, symbol mcptools.Symbol, node *sitter.Node) {
	declared := unwrapDeclarator(node)
	if declared.name == nil {
		return
	}
	declaration := node.Parent()
	isLocal := source.ContainsWord("compound_statement case_statement", declaration.Parent().Kind())
	switch {
	case symbol.Kind == mcptools.SymbolType:
		if declared.function != nil || declared.isCallback {
			symbol.Type = "?"
		}
		e.addSymbol(symbol, declared.name)
	case declared.function != nil && (!isLocal || symbol.Kind == mcptools.SymbolFunction && symbol.Type != ""):
		addFunction(e, symbol, declared, declaration)
	case symbol.Kind == mcptools.SymbolVariable:
		addVariable(e, symbol, declared, declaration)
	}
}

func addFunction(e *extractor, symbol mcptools.Symbol, declared declarator, declaration *sitter.Node) {
	if symbol.Kind != mcptools.SymbolFunction && declaration.ChildByFieldName("default_value") == nil { // a pure virtual function has no other definition
		symbol.Modifiers = joinModifiers(symbol.Modifiers, "prototype")
	}
	if suite, test := findTestNames(e, declared); test != nil && symbol.Type == "" && symbol.Kind == mcptools.SymbolFunction {
		symbol.Qualifier, symbol.Modifiers = string(appendName(nil, e.getBytes(suite))), "test"
		e.addSymbol(symbol, test)
		return
	}
	symbol.Kind, symbol.Value = mcptools.SymbolFunction, ""
	if declaration.Parent().Kind() == "friend_declaration" {
		symbol.Modifiers = joinModifiers(symbol.Modifiers, "global")
		if declaration.ChildByFieldName("body") == nil {
			return
		}
	}
	symbol.Private = source.ContainsWord(symbol.Modifiers, "static") && !isClassMember(declaration)
	if last := getNamedChild(declared.function, -1); last != nil && last.Kind() == "trailing_return_type" {
		symbol.Type = e.formatExpressions(listNamedChildren(last), true)
	}
	if parameters := declared.function.ChildByFieldName("parameters"); parameters != nil {
		addParameters(e, parameters)
		if last := parameters.Child(max(parameters.ChildCount(), 2) - 2); last != nil && source.ContainsWord("... variadic_parameter", last.Kind()) {
			symbol.Modifiers = joinModifiers(symbol.Modifiers, "variadic")
		}
	}
	addQualifiedName(e, symbol, declared.name)
}

// findTestNames returns the arguments of a macro such as TEST_F(Fixture, Name), which defines a method of the fixture.
func findTestNames(e *extractor, declared declarator) (suite, test *sitter.Node) {
	parameters := declared.function.ChildByFieldName("parameters")
	if name := string(e.getBytes(declared.name)); parameters != nil && isMacroName(name) && strings.Contains(name, "TEST") {
		if names := listNamedChildren(parameters); len(names) == 2 && isName(e.getBytes(names[1])) {
			return names[0], names[1]
		}
	}
	return nil, nil
}

func isClassMember(declaration *sitter.Node) bool {
	parent := declaration.Parent()
	if parent.Kind() == "template_declaration" {
		parent = parent.Parent()
	}
	return parent.Kind() == "field_declaration_list"
}

func addParameters(e *extractor, list *sitter.Node) {
	for _, parameter := range listNamedChildren(list) {
		typeNode := parameter.ChildByFieldName("type")
		if typeNode == nil || string(e.getBytes(parameter)) == "void" {
			continue
		}
		declared := unwrapDeclarator(parameter.ChildByFieldName("declarator"))
		symbol := mcptools.Symbol{Kind: mcptools.SymbolParameter, Start: int(parameter.StartByte()), End: int(parameter.EndByte()), Type: "?"}
		if !declared.isCallback && declared.function == nil {
			symbol.Type = e.formatExpressions([]*sitter.Node{typeNode}, true)
		}
		switch parameter.Kind() {
		case "optional_parameter_declaration":
			symbol.Modifiers = "optional"
		case "variadic_parameter_declaration":
			symbol.Modifiers = "variadic"
		}
		if declared.isPointer {
			symbol.Modifiers = joinModifiers(symbol.Modifiers, "reference")
		}
		e.addSymbol(symbol, declared.name)
	}
}

// addVariable also adds the constructor call in "Type name(arguments)" and "Type name".
func addVariable(e *extractor, symbol mcptools.Symbol, declared declarator, declaration *sitter.Node) {
	var arguments *sitter.Node
	declared.initializer = cmp.Or(declared.initializer, declaration.ChildByFieldName("default_value"))
	switch {
	case declared.isCallback:
		symbol.Type = "?"
	case declared.function != nil: // the grammar reads "Type name(a, b)" in a function as a prototype
		arguments = declared.function.ChildByFieldName("parameters")
	case declared.initializer != nil && source.ContainsWord("argument_list initializer_list", declared.initializer.Kind()):
		arguments = declared.initializer
	case declared.initializer != nil && symbol.Type == "?":
		symbol.Value = e.formatExpressions([]*sitter.Node{declared.initializer}, false)
	}
	if declared.name.Kind() == "structured_binding_declarator" {
		symbol.Type = ""
		e.addPattern(symbol, declared.name)
		return
	}
	if declared.isPointer {
		symbol.Modifiers = joinModifiers(symbol.Modifiers, "reference")
	}
	if declared.name.Kind() != "qualified_identifier" {
		e.addSymbol(symbol, declared.name)
	}
	typeNode := declaration.ChildByFieldName("type")
	isDefaultConstructed := declared.initializer == nil && declaration.Parent().Kind() == "compound_statement"
	if e.query.hasClasses() && !declared.isIndirect && (arguments != nil || isDefaultConstructed) && typeNode != nil &&
		source.ContainsWord("type_identifier qualified_identifier template_type", typeNode.Kind()) {
		call := mcptools.Symbol{Kind: mcptools.SymbolCall, End: symbol.End, Modifiers: "constructor optional", Arguments: "()"}
		if arguments != nil {
			call.Arguments = "(" + e.formatExpressions(listNamedChildren(arguments), false) + ")"
		}
		addQualifiedName(e, call, typeNode)
	}
}

func (q *query) hasClasses() bool { return q.language.IdForNodeKind("class_specifier", true) != 0 }

// addNestedNamespace adds a scope for each name in "namespace a::b".
func addNestedNamespace(e *extractor, symbol mcptools.Symbol, names *sitter.Node) {
	start := int(names.StartByte())
	for nameStart, nameEnd := range source.IterateWords(e.getBytes(names)) {
		symbol.Name = string(e.text[start+nameStart : start+nameEnd])
		e.addSymbolAt(symbol, start+nameStart)
	}
}

// addTemplateParameter moves a type parameter into the declaration that follows its list.
func addTemplateParameter(e *extractor, symbol mcptools.Symbol, parameter *sitter.Node) {
	if declaration := getNamedChild(parameter.Parent().Parent(), -1); declaration != nil && declaration.Kind() != "declaration" {
		symbol.Start = int(declaration.StartByte())
		symbol.End = symbol.Start
		e.addSymbol(symbol, nil)
	}
}
