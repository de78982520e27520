; C++ adds these to c.scm.
;; value qualified_identifier = {:scope}.{name} || #root.{name}
;; value template_type template_function = {name}<{:arguments.*}>
;; value dependent_type dependent_name = {0}
;; value placeholder_type_specifier = ?
;; value lambda_expression = ^{<.}
;; value parameter_pack_expansion = #spread
;; pattern identifier = . {$.}
;; pattern structured_binding_declarator = * #item({$.},{%.})

(class_specifier name: (_) @name body: (_) (#set! hook "qualified")) @type
([(class_specifier name: (type_identifier) @name !body) (struct_specifier name: (type_identifier) @name !body)] @type . ";" (#set! modifiers "prototype"))
(alias_declaration name: (_) @name (#set! type "{type}") (#set! modifiers "alias")) @type
(namespace_alias_definition name: (_) @name (#set! value "{/1}") (#set! modifiers "private")) @import
(namespace_definition name: (namespace_identifier) @name) @scope
(namespace_definition name: (nested_namespace_specifier) @name (#set! hook "namespace")) @scope
(namespace_definition !name (#set! modifiers "private")) @scope
(base_class_clause [(type_identifier) (template_type) (qualified_identifier)] @base (#set! type "{.}"))
(template_parameter_list [(type_parameter_declaration) (optional_type_parameter_declaration) (variadic_type_parameter_declaration) (parameter_declaration)] @type_parameter
  (#set! hook "template") (#set! name "{'name} || {'declarator} || {'0}"))
(using_declaration "namespace" (_) @_namespace (#set! name "*") (#set! value "{@_namespace}") (#set! modifiers "private")) @import
(using_declaration . (qualified_identifier) @name (#set! hook "qualified") (#set! modifiers "private")) @import

[(for_range_loop) (catch_clause) (if_statement)] @block
((lambda_expression) @block (#set! modifiers "lambda"))
(lambda_expression declarator: (_ parameters: (_) @parameter) (#set! hook "parameters"))
(catch_clause parameters: (_) @parameter (#set! hook "parameters"))
(for_range_loop declarator: (_) @pattern @variable right: (_) @until (#set! hook "declarator") (#set! type "{^.type}") (#set! value "#element({@until})"))
(condition_clause value: (declaration declarator: (_) @pattern value: (_)) @variable (#set! hook "declarator") (#set! type "{type}") (#set! value "{value}"))

(call_expression function: [(template_function) (qualified_identifier)] @name (#set! hook "qualified") (#set! arguments "({arguments.*})")) @call
(call_expression function: (field_expression field: [(template_method) (destructor_name)] @name) (#set! hook "qualified")
  (#set! value "{function.argument}{?!function.=->} || #deref({function.argument})") (#set! arguments "({arguments.*})")) @call
(call_expression function: (field_expression field: (qualified_identifier) @name) (#set! hook "qualified") (#set! arguments "({arguments.*})")) @call
(new_expression type: [(type_identifier) (qualified_identifier) (template_type)] @name (#set! hook "qualified")
  (#set! arguments "({arguments.*}) || ()") (#set! modifiers "constructor")) @call
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @name (#set! hook "qualified")
  (#set! arguments "({value.*})") (#set! modifiers "constructor optional")) @call
(field_initializer . (_) @name (#set! hook "qualified") (#set! arguments "({-1.*})") (#set! modifiers "constructor optional")) @call
(call_expression function: (qualified_identifier name: (template_function name: (_) @_factory arguments: (template_argument_list . (type_descriptor type: (_) @name))))
  (#any-of? @_factory "make_unique" "make_shared") (#set! hook "qualified") (#set! arguments "({arguments.*})") (#set! modifiers "constructor optional")) @call
(qualified_identifier scope: (namespace_identifier) name: (type_identifier) @name (#set! value "#scope({scope})")) @use
