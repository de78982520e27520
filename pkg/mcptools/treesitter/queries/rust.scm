;; value identifier type_identifier self = {'.}
;; value crate = #crate
;; value super = #module.super
;; value field_expression = {value}.{'field}
;; value scoped_identifier scoped_type_identifier = #scope({:path}).{'name} || {'name}
;; value call_expression = @{>.}
;; value closure_expression = ^{<.}
;; value await_expression = #await({0})
;; value try_expression = #try({0})
;; value reference_expression = {value}
;; value match_arm = #in(^{<value},{value})
;; value unary_expression = #deref({0})
;; value parenthesized_expression expression_statement unsafe_block else_clause bracketed_type = {0}
;; value block = #in(^{<-1},{-1})
;; value if_expression = #or({consequence},{alternative})
;; value match_expression = #or({body.*})
;; value return_expression break_expression continue_expression = #null
;; value index_expression = {0}{?=range_expression} || #index({0})
;; value tuple_expression tuple_type = #tuple({*})
;; value array_expression = #as(Vec<#typeof({0})>) || #as(Vec)
;; value range_expression = #as(Iterator<usize>)
;; value struct_expression = #as({:name})
;; value type_cast_expression = #as({:type})
;; value string_literal raw_string_literal = #as(str)
;; value char_literal = #external(char)
;; value integer_literal float_literal boolean_literal unit_type unit_expression = #external
;; value binary_expression = {left}
;; value primitive_type = {'.}
;; value generic_type generic_type_with_turbofish = {type}<{:type_arguments.*}>
;; value generic_function = {function}
;; value reference_type type_binding higher_ranked_trait_bound parameter = {type}
;; value pointer_type = $pointer<{type}>
;; value array_type = Vec<{element}>
;; value abstract_type dynamic_type = {trait}
;; value qualified_type = {alias}
;; value bounded_type trait_bounds = #or({*})
;; value function_type = #func({return_type},{parameters.*}){?parameters.0} || #func({return_type}) || #func(?,{parameters.*}){?parameters.0} || #func(?)
;; value lifetime removed_trait_bound attribute_item = -
;; type self = #module
;; type type_identifier = ?{?~_} || {'.}
;; pattern identifier self shorthand_field_identifier = . {$.}
;; pattern tuple_pattern slice_pattern = * #item({$.},{%.})
;; pattern tuple_struct_pattern = 1* #payload({$.},{:type},{%.})
;; pattern struct_pattern = 1* #payload({$.},{:type})
;; pattern field_pattern = pattern|name {$.}.{'name}
;; pattern ref_pattern mut_pattern reference_pattern = -1 {$.}
;; pattern or_pattern = 0 {$.}
;; pattern captured_pattern = * {$.}

(function_item name: (_) @name (#set! type "{return_type} || #external")) @function
(function_signature_item name: (_) @name (#set! type "{return_type} || #external") (#set! modifiers "interface")) @function
([(token_tree "fn" @function . (identifier) @name) (token_repetition "fn" @function . (identifier) @name)] (#set! hook "generated") (#set! modifiers "variadic"))
(macro_definition name: (_) @name (#set! modifiers "macro variadic")) @function
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name) (associated_type name: (_) @name)] @type
(enum_variant name: (_) @name (#set! modifiers "variant")) @type
(trait_item name: (_) @name (#set! modifiers "interface")) @type
(type_item name: (_) @name (#set! type "{type}") (#set! modifiers "alias")) @type
(mod_item name: (_) @name body: (_)) @scope
(impl_item (#set! name "{'type.type.name|type.type.type|type.type|type.name|type}") (#set! type "{type}")) @extension
(impl_item trait: (_) @base (#set! type "{.}"))
([(trait_item bounds: (_) @base) (associated_type bounds: (_) @base)] (#set! type "{.}"))
([(type_parameter name: (_) @name) (const_parameter name: (_) @name) (where_predicate left: (type_identifier) @name)] @type_parameter (#set! type "{bounds}"))

(mod_item name: (_) @name @module !body) @import
((attribute_item (attribute (identifier) @_attribute value: (string_literal) @module)) . (mod_item name: (_) @name !body) @import (#eq? @_attribute "path"))
(use_declaration argument: (_) @pattern (#set! hook "use")) @import
(extern_crate_declaration alias: (_) @name (#set! value "{name}")) @import

[(block) (match_arm) (if_expression) (while_expression) (for_expression)] @block
((closure_expression) @block (#set! type "{return_type}") (#set! modifiers "lambda"))
(closure_expression body: (_) @return (#set! value "{.}"))
(closure_parameters (_pattern) @pattern @parameter)
(closure_parameters "_" @parameter)
(closure_parameters (parameter pattern: (_) @pattern) @parameter (#set! type "{type}"))
([(function_item parameters: (parameters (parameter pattern: _ @pattern) @parameter))
  (function_signature_item parameters: (parameters (parameter pattern: _ @pattern) @parameter))] (#set! type "{type}") (#set! modifiers "receiver:pattern.~self"))
(self_parameter (self) @name (#set! modifiers "receiver")) @parameter
(ordered_field_declaration_list type: (_) @parameter (#set! type "{.}"))
([(field_declaration name: (_) @name) (const_item name: (_) @name) (static_item name: (_) @name)] @variable (#set! type "{type}"))
(let_declaration pattern: (_) @pattern (#set! type "{type}") (#set! value "{value}")) @variable
(let_condition pattern: (_) @pattern (#set! value "{value}")) @variable
(for_expression pattern: (_) @pattern @variable value: (_) @until (#set! value "#element({@until})"))
(match_expression value: (_) @_subject body: (match_block (match_arm pattern: (match_pattern . (_) @pattern @variable))) (#set! value "{@_subject}"))

(call_expression function: [
  (identifier) @name
  (field_expression value: (_) @_receiver field: (field_identifier) @name)
  (scoped_identifier path: (_) @_path name: (_) @name)
  (generic_function function: [
    (identifier) @name
    (field_expression value: (_) @_receiver field: (_) @name)
    (scoped_identifier path: (_) @_path name: (_) @name)])]
  (#set! value "{@_receiver} || #scope({:@_path})") (#set! type "({function.type_arguments.*})") (#set! arguments "({arguments.*})")) @call
(macro_invocation macro: [(identifier) @name (scoped_identifier name: (_) @name)] (#set! modifiers "macro")) @call
(token_tree (identifier) @name . (token_tree . "(") @call (#set! hook "tokens"))
(token_repetition (identifier) @name . (token_tree . "(") @call (#set! hook "tokens"))

((type_identifier) @name @use (#set! modifiers "type"))
(scoped_type_identifier name: (_) @name (#set! value "#scope({:path})")) @use
(arguments (identifier) @name @use)
