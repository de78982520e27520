;; value identifier type_identifier shorthand_property_identifier this super = {'.}
;; value member_expression nested_identifier = {object}.{'property}
;; value nested_type_identifier = {module}.{'name}
;; value call_expression = ${<.}{?function.~require} || ${<.}{?=import} || #await(@{>.}){?=await_expression} || @{>.}
;; value new_expression = @{>.}
;; value arrow_function function_expression function_type object object_type = ^{<.}
;; value await_expression = #await({0})
;; value non_null_expression = {0.argument}{?=unary_expression} || {0}
;; value parenthesized_expression satisfies_expression instantiation_expression = {0}
;; value type_annotation parenthesized_type readonly_type optional_type constraint = {0}
;; value as_expression = #as({:1}) || {0}
;; value type_assertion = #as({:0.0})
;; value assignment_expression augmented_assignment_expression = {right}
;; value ternary_expression conditional_type = #or({consequence},{alternative})
;; value binary_expression = {right}{?=&&} || #external{?=+} || #or({left},{right})
;; value subscript_expression = #index({object},{'index})
;; value array = #as(Array<#typeof({0})>) || #as(Array)
;; value string template_string = #as(string)
;; value number true false regex unary_expression type_predicate_annotation literal_type template_literal_type = #external
;; value null undefined = #null
;; value spread_element = #spread
;; value predefined_type = {'.}
;; value generic_type = {name}<{type_arguments.*}>
;; value array_type = Array<{0}>
;; value tuple_type = #tuple({*})
;; value rest_type = #element(#as({0}))
;; value required_parameter optional_parameter = {type}
;; value union_type intersection_type = #or({*})
;; value type_query = #typeof({0})
;; value this_type = #self
;; type literal_type = #null{?=null} || #null{?=undefined} || #external
;; pattern identifier = . {$.}
;; pattern shorthand_property_identifier_pattern = . {$.}.{'.}
;; pattern object_pattern = * {$.}
;; pattern array_pattern = * #item({$.},{%.})
;; pattern pair_pattern = value {$.}.{'key}
;; pattern assignment_pattern object_assignment_pattern = left {$.}
;; pattern rest_pattern = 0 ?

([(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name) (abstract_method_signature name: (_) @name)] @function
  (#set! type "{return_type}"))
(function_signature name: (_) @name (#set! type "{return_type}") (#set! modifiers "prototype")) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name
  (#set! type "{return_type}") (#set! modifiers "static:=static property:=get property:=set")) @function
(method_signature name: (property_identifier) @name (#set! type "{return_type}") (#set! modifiers "static:=static property:=get")) @function
(class_body (method_signature name: (property_identifier) @name) @function (#set! modifiers "prototype"))
((call_signature) @function (#set! name "()") (#set! type "{return_type}") (#set! modifiers "signature"))
([(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)] @merged)
  (public_field_definition name: [(property_identifier) (private_property_identifier)] @name value: [(arrow_function) (function_expression)] @merged)
  (pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @merged)] @function
  (#set! type "{@merged.return_type}") (#set! value "{:type}") (#set! modifiers "static:=static lambda:=arrow_function"))
(variable_declarator name: (identifier) @name value: (as_expression (parenthesized_expression [(arrow_function) (function_expression)] @merged))
  (#set! type "{@merged.return_type}") (#set! value "{:value.1}")) @function
(export_statement value: [(arrow_function) (function_expression !name)] @merged (#set! name "default") (#set! type "{@merged.return_type}")) @function
; const save = debounce(() => ...), at the top level
(program [
  (lexical_declaration (variable_declarator name: (identifier) @name !type
    value: (call_expression function: (_) @_wrapper arguments: (arguments . [(arrow_function) (function_expression)]))) @function)
  (export_statement (lexical_declaration (variable_declarator name: (identifier) @name !type
    value: (call_expression function: (_) @_wrapper arguments: (arguments . [(arrow_function) (function_expression)]))) @function))]
  (#match? @_wrapper "^(React[.]|_[.])?[A-Za-z0-9_$]+$") (#set! value "{value}") (#set! modifiers "variadic"))
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @name) right: [(arrow_function) (function_expression)] @merged
  (#any-of? @_exports "exports" "module.exports" "window") (#set! modifiers "global")) @function
(assignment_expression left: (member_expression object: (member_expression object: (identifier) property: (_) @_prototype) property: (_) @name)
  right: (function_expression) @merged (#eq? @_prototype "prototype") (#set! qualifier "{left.object.object}")) @function
(assignment_expression left: (_) @_left right: (function_expression name: (_) @name) @function @merged (#match? @_left "^([^.]+|module.exports|this[.].*)$"))
; app.use = function () ..., if the function has a name or is at the top level
(assignment_expression left: (member_expression object: (identifier) @_object property: (_) @name) right: (function_expression name: (_)) @merged
  (#not-any-of? @_object "module" "exports" "window") (#set! qualifier "{@_object}")) @function
(program (expression_statement (assignment_expression left: (member_expression object: (identifier) @_object property: (_) @name)
  right: [(arrow_function) (function_expression)] @merged) @function) (#not-any-of? @_object "module" "exports" "window") (#set! qualifier "{@_object}"))

[(class_declaration name: (_) @name) (abstract_class_declaration name: (_) @name) (enum_declaration name: (_) @name)] @type
(variable_declarator name: (identifier) @name value: (class) @merged) @type
(export_statement value: (class !name) @merged (#set! name "default")) @type
(interface_declaration name: (_) @name (#set! modifiers "interface")) @type
(type_alias_declaration name: (_) @name (#set! type "{value}") (#set! modifiers "alias")) @type
(variable_declarator name: (identifier) @name value: (object [(method_definition) (pair value: [(arrow_function) (function_expression)])]) @merged
  (#set! type "{type}") (#set! modifiers "object")) @type
(internal_module name: (identifier) @name) @scope
(type_parameter name: (_) @name (#set! type "{constraint}") (#set! value "{:value.0}")) @type_parameter
(extends_clause value: (_) @base (#set! type "{.}<{^.type_arguments.*}> || {.}"))
(implements_clause (_) @base (#set! type "{.}"))
(extends_type_clause type: (_) @base (#set! type "{.}"))
(object (spread_element (_) @base) (#set! type "#typeof({.})"))

(import_statement source: (_) @module) @import
(export_statement source: (_) @module) @import
(import_statement (import_clause (identifier) @name) source: (_) @module (#set! member "default")) @import
(import_statement (import_clause (namespace_import (identifier) @name)) source: (_) @module) @import
(import_statement (import_require_clause (identifier) @name source: (_) @module)) @import
(import_statement (import_clause (named_imports [(import_specifier name: (_) @name !alias) (import_specifier alias: (_) @name)] @import))
  source: (_) @module (#set! member "{'name}"))
(export_statement "*" @name source: (_) @module) @import
(export_statement (namespace_export (identifier) @name) source: (_) @module) @import
(export_statement (export_clause [(export_specifier name: (identifier) @name !alias) (export_specifier alias: (identifier) @name)] @import)
  source: (_) @module (#set! member "{'name}") (#set! modifiers "export"))
(export_statement (export_clause (export_specifier alias: (identifier) @name) @import) !source (#set! value "{name}") (#set! modifiers "export"))
(call_expression function: [(identifier) (import)] @_loader arguments: (arguments . (string) @module) (#any-of? @_loader "require" "import") (#set! name "${<.}")) @import
(variable_declarator name: (identifier) @name value: (call_expression function: (identifier) @_loader arguments: (arguments . (string) @module))
  (#eq? @_loader "require")) @import
(export_statement "default" (#set! name "default") (#set! value "{'declaration.name} || {'value.name} || {value}")) @variable
; export default memo(Card)
(export_statement value: (call_expression arguments: (arguments . (identifier) @_component)) (#match? @_component "^[A-Z]")
  (#set! name "default") (#set! value "{@_component}")) @variable
(assignment_expression left: (member_expression) @_exports (#eq? @_exports "module.exports")
  (#set! name "default") (#set! value "{'right.name} || {right}") (#set! modifiers "global")) @variable
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @name) right: (identifier) @_original
  (#any-of? @_exports "exports" "module.exports") (#not-eq? @name @_original) (#set! value "{right}") (#set! modifiers "global")) @variable

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (constructor_type) (construct_signature)] @block
([(arrow_function) (function_expression) (generator_function) (function_type)] @block (#set! type "{return_type}") (#set! modifiers "lambda"))
(method_definition name: [(computed_property_name) (string) (number)] (#set! modifiers "lambda")) @block
(method_signature name: [(computed_property_name) (string) (number)]) @block
([(object) (object_type) (class)] @block (#set! modifiers "object"))
(arrow_function body: (expression) @return (#set! value "{.}"))
(return_statement (_) @return (#set! value "{.}"))

(arrow_function parameter: (identifier) @name @parameter)
(required_parameter pattern: [(identifier) (object_pattern) (array_pattern)] @pattern
  (#set! type "{type}") (#set! modifiers "optional:value field:=accessibility_modifier field:=readonly")) @parameter
(optional_parameter pattern: (_) @pattern (#set! type "{type}") (#set! modifiers "optional field:=accessibility_modifier field:=readonly")) @parameter
(required_parameter pattern: (rest_pattern (identifier) @name) (#set! type "{type}") (#set! modifiers "variadic")) @parameter
(variable_declarator name: (_) @pattern (#set! type "{type}") (#set! value "{value}")) @variable
(for_in_statement left: (_) @pattern @variable right: (_) @until (#set! value "#element({@until}){?^.=of}"))
(catch_clause parameter: (_) @pattern @variable)
([(public_field_definition name: [(property_identifier) (private_property_identifier)] @name) (property_signature name: (property_identifier) @name)] @variable
  (#set! type "{type}") (#set! value "{value}"))
(index_signature name: (_) (#set! name "$index") (#set! type "{type}")) @variable
(pair key: (property_identifier) @name value: [(identifier) (member_expression) (call_expression) (new_expression) (object) (this)] (#set! value "{value}")) @variable
((shorthand_property_identifier) @name @variable (#set! value "{.}"))
(assignment_expression left: (member_expression object: (this) property: (_) @name) (#set! value "{right}") (#set! modifiers "field")) @variable
(assignment_expression left: (identifier) @_variable right: (new_expression) (#set! name "{@_variable}") (#set! value "{right}")) @variable
(if_statement condition: (parenthesized_expression (binary_expression left: (identifier) @_subject operator: "instanceof" right: (_) @_class))
  consequence: (_) @variable (#set! name "{@_subject}") (#set! type "{@_class}") (#set! modifiers "narrowing"))

(call_expression function: [
  (identifier) @name
  (super) @name
  (non_null_expression [(identifier) @name (member_expression property: (_) @name)])
  (member_expression property: (_) @name)
  (await_expression [(identifier) @name (member_expression property: (_) @name)])]
  (#set! value "{function.object} || {function.0.object}{?!=member_expression}") (#set! type "({type_arguments.*})") (#set! arguments "({arguments.*}){?=arguments}")) @call
(call_expression function: (member_expression object: [(identifier) @name (member_expression property: (_) @name)] @call property: (_) @_method)
  (#any-of? @_method "call" "apply") (#set! value "{object}") (#set! modifiers "optional"))
(new_expression constructor: [(identifier) @name (this) @name (member_expression property: (_) @name)]
  (#set! value "{constructor.object}") (#set! type "({type_arguments.*})") (#set! arguments "({arguments.*}) || ()") (#set! modifiers "constructor")) @call
(decorator [(identifier) @name (member_expression property: (_) @name)] @call (#set! value "{object}"))

(member_expression property: (_) @name (#set! value "{object}")) @use
((type_identifier) @name @use (#set! modifiers "type"))
(nested_type_identifier name: (_) @name (#set! value "{module}")) @use
(extends_clause value: (identifier) @name @use)
(arguments (identifier) @name @use)
