;; value identifier type_identifier this super = {'.}
;; value field_access = {object}.{'field}
;; value scoped_identifier scoped_type_identifier = {0}.{'-1}
;; value method_invocation object_creation_expression method_reference = @{>.}
;; value lambda_expression = ^{<.}
;; value parenthesized_expression = {0}
;; value annotated_type wildcard = {-1}
;; value cast_expression = #as({:type})
;; value ternary_expression = #or({consequence},{alternative})
;; value assignment_expression = {left}
;; value array_access = #index({array})
;; value array_creation_expression = #as(Array<{:type}>)
;; value class_literal = #as(Class<{:0}>)
;; value generic_type = {0}<{1.*}>
;; value array_type = Array<{element}>
;; value type_bound catch_type = #or({*})
;; value integral_type floating_point_type boolean_type void_type = #external({'.})
;; value string_literal = #as(String)
;; value decimal_integer_literal hex_integer_literal = #external(int)
;; value decimal_floating_point_literal = #external(double)
;; value character_literal = #external(char)
;; value true false instanceof_expression = #external(boolean)
;; value binary_expression unary_expression update_expression = #external
;; value null_literal = #null

(package_declaration [(identifier) (scoped_identifier)] @package (#set! name "{/.}"))
(import_declaration (scoped_identifier scope: (_) @module name: (_) @name) . (#set! value "#root.{/0}")) @import
(import_declaration (_) @module . (asterisk) @name (#set! value "#root.{/0}")) @import

(method_declaration name: (_) @name (#set! type "{type}") (#set! modifiers "static:=modifiers.=static private:=modifiers.=private interface:!body")) @function
([(constructor_declaration name: (_) @name) (compact_constructor_declaration name: (_) @name)] @function (#set! modifiers "variadic:!parameters"))
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @function) (#set! type "{type}"))
[(class_declaration name: (_) @name) (enum_declaration name: (_) @name) (record_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @type
(annotation_type_element_declaration name: (_) @name (#set! type "{type}")) @function
(interface_declaration name: (_) @name (#set! modifiers "interface")) @type
(type_parameter (type_identifier) @name (#set! type "{=type_bound}")) @type_parameter
(superclass (_) @base (#set! type "{.}"))
([(super_interfaces (type_list (_) @base)) (extends_interfaces (type_list (_) @base))] (#set! type "{.}"))
((enum_declaration body: (_ "{" @base)) (#set! type "Enum"))

[(block) (for_statement) (enhanced_for_statement) (try_with_resources_statement) (catch_clause) (switch_rule)] @block
((lambda_expression) @block (#set! modifiers "lambda"))
(lambda_expression body: (expression) @return (#set! value "{.}"))
(lambda_expression body: (block (return_statement (_) @return)) (#set! value "{.}"))
(object_creation_expression type: (_) @_base (class_body) @block (#set! type "{@_base}") (#set! modifiers "object"))
(enum_constant body: (class_body) @block (#set! type "{'^.^.^.name}") (#set! modifiers "object"))

(lambda_expression parameters: [(identifier) @name @parameter (inferred_parameters (identifier) @name @parameter)])
(formal_parameter name: (_) @name (#set! type "Array<{type}>{?dimensions} || {type}")) @parameter
(spread_parameter (variable_declarator name: (_) @name) (#set! type "Array<{1}>{?=modifiers} || Array<{0}>") (#set! modifiers "variadic")) @parameter
(enum_constant name: (_) @name (#set! type "#self")) @variable
(catch_formal_parameter name: (_) @name (#set! type "{=catch_type}")) @variable
(instanceof_expression name: (_) @name (#set! type "{right}")) @variable
(type_pattern (identifier) @name (#set! type "{0}")) @variable
(resource name: (_) @name (#set! type "{?type.~var} || {type}") (#set! value "{value}{?type.~var}")) @variable
(enhanced_for_statement type: (_) @_type name: (_) @name @variable value: (_) @until
  (#set! type "{?@_type.~var} || {@_type}") (#set! value "#element({@until}){?@_type.~var}"))
([(field_declaration type: (_) @_type declarator: (variable_declarator name: (_) @name) @variable)
  (constant_declaration type: (_) @_type declarator: (variable_declarator name: (_) @name) @variable)
  (local_variable_declaration type: (_) @_type declarator: (variable_declarator name: (_) @name) @variable)]
  (#set! type "{?@_type.~var} || Array<{@_type}>{?dimensions} || {@_type}") (#set! value "{value}{?@_type.~var}"))

(method_invocation name: (_) @name (#set! value "{object}") (#set! type "({type_arguments.*})") (#set! arguments "({arguments.*})")) @call
(method_reference . (_) (identifier) @name . (#set! value "{0}") (#set! modifiers "reference")) @call
(method_reference . (identifier) @name "new" (#set! modifiers "constructor reference")) @call
(explicit_constructor_invocation constructor: [(super) (this)] @name (#set! arguments "({arguments.*})")) @call
(enum_constant name: (_) @name arguments: (_) (#set! name "{'^.^.name}") (#set! arguments "({arguments.*})") (#set! modifiers "constructor")) @call
(object_creation_expression type: [
  (type_identifier) @name
  (scoped_type_identifier . (_) @_scope (type_identifier) @name .)
  (generic_type [(type_identifier) @name (scoped_type_identifier . (_) @_scope (type_identifier) @name .)])]
  (#set! value "#scope({@_scope})") (#set! type "({type.=type_arguments.*})") (#set! arguments "({arguments.*})") (#set! modifiers "constructor")) @call

((type_identifier) @name @use (#set! modifiers "type"))
(scoped_type_identifier (type_identifier) @name . (#set! value "#scope({0})")) @use
