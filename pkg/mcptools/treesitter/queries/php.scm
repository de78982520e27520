;; value name variable_name relative_scope = {'.}
;; value qualified_name = {/.}
;; value member_access_expression nullsafe_member_access_expression = {object}.{'name}
;; value scoped_property_access_expression = #scope({scope}).{'name.0}
;; value class_constant_access_expression = #scope({0}){?1.~class} || #scope({0}).{'1}
;; value function_call_expression member_call_expression nullsafe_member_call_expression scoped_call_expression object_creation_expression = @{>.}
;; value anonymous_function arrow_function = ^{<.}
;; value parenthesized_expression clone_expression named_type optional_type = {0}
;; value argument = #keyword({'name},{-1}) || {-1}
;; value assignment_expression = {right}
;; value conditional_expression = #or({body},{alternative}) || #or({condition},{alternative})
;; value binary_expression = #or({left},{right}){?=??} || #external
;; value union_type intersection_type type_list = #or({*})
;; value primitive_type = ?{?~array} || ?{?~mixed} || ?{?~object} || ?{?~iterable} || ?{?~callable} || #null{?~null} || #self{?~static} || #external
;; value string encapsed_string integer float boolean = #external
;; value null = #null
;; value variadic_unpacking = #spread

(namespace_definition name: (_) @_namespace !body (#set! name "{/@_namespace}")) @package
(namespace_definition name: (_) @_namespace body: (_) (#set! name "{/@_namespace}")) @scope
(namespace_use_declaration (namespace_use_clause . (_) @module) @import (#set! name "{'alias} || {'0.-1} || {'0}") (#set! value "#root.{/0}"))
(namespace_use_declaration (namespace_name) @module body: (namespace_use_group (namespace_use_clause) @import)
  (#set! name "{'alias} || {'0.-1} || {'0}") (#set! value "#root.{/@module}.{/0}"))

(function_definition name: (_) @name (#set! type "{return_type}")) @function
(method_declaration name: (_) @name (#set! type "{return_type}") (#set! modifiers "static:=static_modifier constructor:name.~__construct")) @function
[(class_declaration name: (_) @name) (trait_declaration name: (_) @name) (enum_declaration name: (_) @name) (interface_declaration name: (_) @name)] @type
([(base_clause (_) @base) (class_interface_clause (_) @base) (use_declaration [(name) (qualified_name)] @base)] (#set! type "{.}"))

([(anonymous_function) (arrow_function)] @block (#set! type "{return_type}") (#set! modifiers "lambda"))
((anonymous_class) @block (#set! modifiers "object"))
(arrow_function body: (_) @return (#set! value "{.}"))
(return_statement (_) @return (#set! value "{.}"))

([(simple_parameter name: (_) @name) (property_promotion_parameter name: (variable_name) @name)] @parameter (#set! type "{type}") (#set! modifiers "optional:default_value"))
(variadic_parameter name: (_) @name (#set! modifiers "variadic")) @parameter
(property_promotion_parameter name: (variable_name (name) @name) (#set! type "{type}") (#set! modifiers "field")) @variable
(property_declaration (property_element name: (variable_name (name) @name)) (#set! type "{type}") (#set! modifiers "field")) @variable
(enum_case name: (_) @name (#set! type "#self")) @variable
(assignment_expression left: (variable_name) @name (#set! value "{right}")) @variable
(assignment_expression left: (member_access_expression object: (variable_name) @_this name: (name) @name)
  (#eq? @_this "$this") (#set! value "{right}") (#set! modifiers "field")) @variable
(catch_clause type: (_) @_class name: (_) @name @variable (#set! type "{@_class}"))
(if_statement condition: (parenthesized_expression (binary_expression left: (variable_name) @_subject operator: "instanceof" right: (_) @_class))
  body: (_) @variable (#set! name "{@_subject}") (#set! type "{@_class}") (#set! modifiers "narrowing"))

(function_call_expression function: [(name) @name (variable_name) @name (qualified_name (name) @name .)]
  (#set! value "#scope({&function})") (#set! arguments "({arguments.*})")) @call
([(member_call_expression name: (name) @name) (nullsafe_member_call_expression name: (name) @name)] @call (#set! value "{object}") (#set! arguments "({arguments.*})"))
(scoped_call_expression name: (name) @name (#set! value "#scope({scope})") (#set! arguments "({arguments.*})")) @call
(object_creation_expression . [(name) @name (qualified_name (name) @name .)]
  (#set! value "#scope({&0})") (#set! arguments "({=arguments.*}) || ()") (#set! modifiers "constructor")) @call

([(named_type (name) @name @use) (base_clause (name) @name @use) (class_interface_clause (name) @name @use)] (#set! modifiers "type"))
