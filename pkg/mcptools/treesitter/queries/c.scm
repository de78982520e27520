;; value identifier type_identifier field_identifier namespace_identifier this = {'.}
;; value field_expression = {argument}.{'field}{?!=->} || #deref({argument}).{'field}
;; value call_expression new_expression = @{>.}
;; value parenthesized_expression = {-1}
;; value pointer_expression = {argument}{?=&} || #deref({argument})
;; value subscript_expression = #index({argument})
;; value cast_expression compound_literal_expression = #as({:type})
;; value conditional_expression = #or({consequence},{alternative})
;; value assignment_expression = {left}
;; value type_descriptor parameter_declaration = {type}
;; value struct_specifier union_specifier enum_specifier class_specifier = {name}
;; value primitive_type = #external({'.})
;; value sized_type_specifier number_literal = #external(int)
;; value string_literal concatenated_string char_literal = #external(char)
;; value true false = #external(bool)
;; value null = #null

(function_definition declarator: (_) @pattern (#set! hook "declarator") (#set! type "{type}") (#set! modifiers "static:=storage_class_specifier.~static")) @function
(declaration declarator: (_) @pattern (#set! hook "declarator") (#set! type "{type}") (#set! modifiers "static:=storage_class_specifier.~static")) @variable
(field_declaration declarator: (_) @pattern (#set! hook "declarator") (#set! type "{type}") (#set! modifiers "static:=storage_class_specifier.~static")) @variable
(struct_specifier name: (_) @name body: (_) (#set! hook "qualified")) @type
(union_specifier name: (_) @name body: (_) (#set! hook "qualified")) @type
(enum_specifier name: (_) @name body: (_) (#set! hook "qualified")) @type
(type_definition type: (_) @_aliased declarator: (_) @pattern @type (#set! hook "declarator") (#set! type "{@_aliased}") (#set! modifiers "alias"))
[(compound_statement) (for_statement)] @block

(call_expression function: (identifier) @name (#set! arguments "({arguments.*})")) @call
(call_expression function: (parenthesized_expression (identifier) @name) (#set! arguments "({arguments.*})") (#set! modifiers "optional")) @call
(call_expression function: (field_expression field: (field_identifier) @name)
  (#set! value "{function.argument}{?!function.=->} || #deref({function.argument})") (#set! arguments "({arguments.*})")) @call

((type_identifier) @name @use (#set! modifiers "type"))
(argument_list (identifier) @name @use)
