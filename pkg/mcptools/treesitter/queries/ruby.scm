;; value constant instance_variable self = {'.}
;; value scope_resolution = {scope}.{'name} || #root.{'name}
;; value identifier = @{>.}{?~new} || {'.}
;; value call super = @{>.}
;; value block do_block = ^{<.}
;; value parenthesized_statements then else = {-1}
;; value assignment operator_assignment = {right}
;; value conditional if = #or({consequence},{alternative}) || {consequence}
;; value array = #as(Array<#typeof({0})>) || #as(Array)
;; value element_reference = #index({object})
;; value string integer float simple_symbol hash true false regex = #external
;; value nil = #null
;; value splat_argument hash_splat_argument = #spread

(method name: (_) @name (#set! modifiers "constructor:name.~initialize")) @function
(singleton_method name: (_) @name (#set! modifiers "static")) @function
([(class name: [(constant) @name (scope_resolution name: (_) @name)]) (module name: [(constant) @name (scope_resolution name: (_) @name)])] @type
  (#set! qualifier "{/name.scope}"))
(superclass (_) @base (#set! type "{.}"))
(call !receiver method: (identifier) @_method arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#any-of? @_method "include" "prepend" "extend") (#set! type "{.}"))
(call !receiver method: (identifier) @_method arguments: (argument_list . (string) @module) (#any-of? @_method "require" "require_relative")) @import

([(block) (do_block)] @block (#set! modifiers "lambda"))
(method body: (body_statement (_) @return .) (#set! value "{.}"))
(singleton_method body: (body_statement (_) @return .) (#set! value "{.}"))
(return (argument_list . (_) @return) (#set! value "{.}"))

([(method_parameters (identifier) @name @parameter) (block_parameters (identifier) @name @parameter) (lambda_parameters (identifier) @name @parameter)])
([(optional_parameter name: (_) @name) (keyword_parameter name: (_) @name) (block_parameter name: (_) @name)] @parameter (#set! modifiers "optional"))
([(splat_parameter name: (_) @name) (hash_splat_parameter name: (_) @name)] @parameter (#set! modifiers "variadic"))
([(assignment left: [(identifier) (constant)] @name) (operator_assignment left: (identifier) @name)] @variable (#set! value "{right}"))
([(assignment left: (instance_variable) @name) (operator_assignment left: (instance_variable) @name)] @variable (#set! value "{right}") (#set! modifiers "field"))
[(left_assignment_list (identifier) @name @variable) (destructured_parameter (identifier) @name @variable) (exception_variable (identifier) @name @variable)]
(for pattern: (identifier) @name @variable)

(call method: [(identifier) (super)] @name (#not-eq? @name "new") (#set! value "{receiver}")
  (#set! arguments "({arguments.*},{block}){?arguments.0} || ({arguments.*}) || ({block}) || ()")) @call
(call receiver: [(constant) @name (scope_resolution name: (_) @name) (self) @name] method: (identifier) @_method (#eq? @_method "new")
  (#set! value "{receiver.scope}") (#set! arguments "({arguments.*}) || ()") (#set! modifiers "constructor")) @call
(call !receiver method: (identifier) @name (#eq? @name "new") (#set! name "self") (#set! modifiers "constructor")) @call
(body_statement (identifier) @name @call (#eq? @name "new") (#set! name "self") (#set! modifiers "constructor"))
(super) @name @call
(assignment left: (call method: (identifier) @name) @call (#set! name "{'method}=") (#set! value "{receiver}") (#set! modifiers "optional"))

; A name without arguments is a variable or a call.
[(identifier) (constant)] @name @use
(scope_resolution name: (_) @name (#set! value "{scope}")) @use
