;; value identifier = {'.}
;; value this_expression = this
;; value super_expression = super
;; value navigation_expression = {0}.{'-1}
;; value call_expression = @{>.}
;; value lambda_literal = ^{<.}
;; value annotated_lambda parenthesized_expression parenthesized_type nullable_type type_projection = {-1}
;; value unary_expression = {argument}
;; value value_argument = #keyword({'0},{1}) || {0}
;; value as_expression = #as({:right})
;; value binary_expression = #or({left},{right}){?=?:} || #external
;; value index_expression = #index({0})
;; value if_expression = #or({1},{2})
;; value user_type = {0}<{=type_arguments.*}>{?!2} || {0}.{1}<{=type_arguments.*}>{?!3} || {/.}{?!=type_arguments}
;; value function_type = #func({-1},{=function_type_parameters.*}){?=function_type_parameters.0} || #func({-1})
;; value parameter = {1}
;; value string_literal multiline_string_literal = #as(String)
;; value number_literal float_literal character_literal = #external
;; value spread_expression = #spread

(package_header (qualified_identifier) @package (#set! name "{/.}"))
(import (qualified_identifier) @module (#set! name "*{?=*} || {'1} || {'0.-1}") (#set! value "#root.{/0}")) @import

(function_declaration name: (_) @name (#set! modifiers "interface:!=function_body")) @function
(function_declaration name: (_) @name (function_value_parameters) . (type) @_result (#set! type "{@_result}")) @function
(function_declaration [(user_type) @_receiver (nullable_type (user_type) @_receiver)] . name: (_) @name (#set! qualifier "{'@_receiver.0}")) @function
([(primary_constructor) (secondary_constructor)] @function (#set! name "constructor"))
(class_declaration name: (_) @name (#set! modifiers "interface:=interface")) @type
(object_declaration name: (_) @name) @type
(type_alias type: (identifier) @name (#set! type "{-1}") (#set! modifiers "alias")) @type
(type_parameter (identifier) @name (#set! type "{=user_type}")) @type_parameter
(delegation_specifier (#set! type "{0.=user_type} || {0}")) @base

[(block) (for_statement) (catch_block)] @block
([(lambda_literal) (anonymous_function)] @block (#set! modifiers "lambda"))
((object_literal) @block (#set! modifiers "object"))
(function_body (expression) @return (#set! value "{.}"))
(lambda_literal (expression) @return . "}" (#set! value "{.}"))

(lambda_literal "{" @parameter (#set! name "it{?!^.=lambda_parameters}"))
(lambda_parameters (variable_declaration . (identifier) @name) @parameter (#set! type "{1}"))
(function_value_parameters (parameter . (identifier) @name) @parameter (#set! type "{1}"))
(function_value_parameters (parameter . (identifier) @name) @parameter . "=" (#set! modifiers "optional"))
(function_value_parameters (parameter_modifiers) @_modifiers . (parameter . (identifier) @name) @parameter (#eq? @_modifiers "vararg")
  (#set! type "Array<{1}>") (#set! modifiers "variadic"))
(class_parameter (identifier) @name . (type) @_type (#set! type "{@_type}") (#set! modifiers "field optional:==")) @parameter
(property_declaration (variable_declaration . (identifier) @name) @_declaration
  (#set! type "{@_declaration.1}") (#set! value "{-1}{?==} || {=property_delegate.0}")) @variable
(for_statement (variable_declaration . (identifier) @name) @variable . (_) @until (#set! type "{1}") (#set! value "#element({@until})"))
(multi_variable_declaration (variable_declaration . (identifier) @name) @variable (#set! type "{1}"))
(catch_block (identifier) @name @variable . (type) @_type (#set! type "{@_type}"))
(enum_entry (identifier) @name (#set! type "#self")) @variable

(call_expression . [(identifier) @name (navigation_expression . (_) @_receiver (identifier) @name .)] (#set! value "{@_receiver}") (#set! type "({=type_arguments.*})")
  (#set! arguments "({=value_arguments.*},{=annotated_lambda}){?=value_arguments.0} || ({=annotated_lambda}) || ({=value_arguments.*})")) @call
(call_expression . (call_expression . [(identifier) @name (navigation_expression . (_) @_receiver (identifier) @name .)] (value_arguments) @_arguments) . (annotated_lambda) @_lambda
  (#set! arguments "({@_arguments.*},{@_lambda}){?@_arguments.0} || ({@_lambda})")) @call
(infix_expression . (_) . (identifier) @name . (_) (#set! value "{0}") (#set! arguments "({2})")) @call
(delegation_specifier (constructor_invocation (user_type (identifier) @name)) @call (#set! arguments "({=value_arguments.*})") (#set! modifiers "constructor"))
(constructor_delegation_call ["this" "super"] @name (#set! arguments "({0.*})")) @call
(callable_reference (identifier) @name . (#set! value "#scope({0}){?1}") (#set! modifiers "reference")) @call

(user_type . (identifier) @name @use (#set! modifiers "type"))
