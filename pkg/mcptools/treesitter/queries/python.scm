;; value identifier = {'.}
;; value attribute = {object}.{'attribute}
;; value member_type = {0}.{'1}
;; value call = @{>.}
;; value lambda = ^{<.}
;; value await = #await({0})
;; value parenthesized_expression type = {0}
;; value named_expression = {value}
;; value assignment = {right}
;; value conditional_expression = #or({0},{2})
;; value boolean_operator = #or({left},{right})
;; value binary_operator = {left}
;; value subscript = #index({value},#slice){?=slice} || #index({value},{'subscript})
;; value tuple expression_list = #tuple({*})
;; value list_comprehension generator_expression = #as(list<#typeof(#in(^{<body},{body}))>)
;; value list = #as(list<#typeof({0})>) || #as(list)
;; value set set_comprehension = #as(set<#typeof({0})>)
;; value dictionary dictionary_comprehension = #as(dict<?,#typeof({0.value})>) || #as(dict)
;; value string concatenated_string = #as(str)
;; value integer float true false comparison_operator not_operator = #external
;; value none = #null
;; value keyword_argument = #keyword({'name},{value})
;; value list_splat dictionary_splat = #spread
;; type binary_operator union_type = #or({*})
;; type generic_type = str{?0.~Literal} || {1.0}{?0.~Annotated} || {0}<{1.*}>
;; type subscript = str{?value.~Literal} || {1}{?value.~Annotated} || {value}<{1*}>
;; type list = #tuple({*})
;; type string = {".}
;; type ellipsis = -
;; pattern identifier = . {$.}
;; pattern pattern_list tuple_pattern list_pattern tuple = * #item({$.},{%.})
;; pattern list_splat_pattern = 0 ?

(function_definition name: (identifier) @name (#set! type "{return_type}")) @function
(decorated_definition (decorator) @_decorator definition: (function_definition name: (identifier) @name) @function
  (#match? @_decorator "^@[\\w.]*([pP]roperty|\\.setter|\\.getter|\\.deleter)\\b[^(]*$") (#set! modifiers "property"))
(decorated_definition (decorator) @_decorator definition: (function_definition name: (identifier) @name) @function
  (#match? @_decorator "^@(\\w+\\.)?overload\\b") (#set! modifiers "prototype"))
(class_definition name: (identifier) @name) @type
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base) (#set! type "{.}"))
(type_alias_statement left: (type (identifier) @name) (#set! type "{right}") (#set! modifiers "alias")) @type
(assignment left: (identifier) @name right: (subscript value: (_) @_generic)
  (#match? @_generic "^(\\w+\\.)?(Union|Optional|Callable|List|Dict|Tuple|Iterable|Sequence|Type)$") (#set! type "{right}") (#set! modifiers "alias")) @type
(assignment left: (identifier) @name right: (call function: (_) @_function) (#match? @_function "^(\\w+\\.)?TypeVar$")
  (#set! type "{right.arguments.1.value}{?right.arguments.1.name.~bound}")) @type_parameter
(class_definition type_parameters: (type_parameter (type) @type_parameter) (#set! name "{'0.0} || {'0}") (#set! type "{0.1}"))
(function_definition type_parameters: (type_parameter (type) @type_parameter) (#set! name "{'0.0} || {'0}") (#set! type "{0.1}"))

(import_statement name: (dotted_name . (identifier) @name @module) @import)
(import_statement name: (dotted_name (identifier) (identifier) .) @module @import)
(import_statement name: (aliased_import name: (_) @module alias: (_) @name) @import)
(import_from_statement module_name: (_) @module name: (dotted_name) @name @import (#set! member "{'.}"))
(import_from_statement module_name: (_) @module name: (aliased_import alias: (_) @name) @import (#set! member "{'name}"))
(import_from_statement module_name: (_) @module (wildcard_import) @name @import)

[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @block
((lambda) @block (#set! modifiers "lambda"))
(lambda body: (_) @return (#set! value "{.}"))
(return_statement (_) @return (#set! value "{.}"))

(parameters (identifier) @name @parameter)
(lambda_parameters (identifier) @name @parameter)
(default_parameter name: (identifier) @name (#set! modifiers "optional")) @parameter
(typed_parameter . (identifier) @name (#set! type "{type}")) @parameter
(typed_default_parameter name: (identifier) @name (#set! type "{type}") (#set! modifiers "optional")) @parameter
(parameters [(list_splat_pattern (identifier) @name) (typed_parameter (list_splat_pattern (identifier) @name))] @parameter
  (#set! type "list<{type}> || list") (#set! modifiers "variadic"))
(parameters [(dictionary_splat_pattern (identifier) @name) (typed_parameter (dictionary_splat_pattern (identifier) @name))] @parameter
  (#set! type "dict<str,{type}> || dict") (#set! modifiers "variadic"))
(lambda_parameters [(list_splat_pattern (identifier) @name) (dictionary_splat_pattern (identifier) @name)] @parameter (#set! modifiers "variadic"))
(parameters . [(identifier) @name (typed_parameter . (identifier) @name)] @parameter
  (#any-of? @name "self" "cls" "mcs") (#set! modifiers "receiver static:@name.~cls static:@name.~mcs"))

(assignment left: (_) @pattern (#set! type "{type}") (#set! value "{right}")) @variable
(assignment left: (attribute object: (identifier) @_self attribute: (identifier) @name)
  (#any-of? @_self "self" "cls") (#set! type "{type}") (#set! value "{right}") (#set! modifiers "field")) @variable
(named_expression name: (identifier) @name (#set! value "{value}")) @variable
(for_statement left: (_) @pattern @variable right: (_) @until (#set! value "#element({@until})"))
(for_in_clause left: (_) @pattern (#set! value "#element({right})")) @variable
(with_item value: (as_pattern alias: (as_pattern_target (_) @pattern)) @variable (#set! value "#enter({0})"))
(except_clause (as_pattern alias: (as_pattern_target (_) @pattern)) @variable (#set! value "#as(#or({:0.*})){?0.=(} || #as({:0})"))

(if_statement condition: [(call) @_test (boolean_operator left: (call) @_test operator: "and")] consequence: (_) @variable
  (#set! name "{'@_test.arguments.0}{?@_test.function.~isinstance}") (#set! modifiers "narrowing")
  (#set! type "#or({@_test.arguments.1.*}){?@_test.arguments.1.=(} || {@_test.arguments.1}"))
(elif_clause condition: (call) @_test consequence: (_) @variable
  (#set! name "{'@_test.arguments.0}{?@_test.function.~isinstance}") (#set! modifiers "narrowing")
  (#set! type "#or({@_test.arguments.1.*}){?@_test.arguments.1.=(} || {@_test.arguments.1}"))
(assert_statement . (call) @_test (#set! name "{'@_test.arguments.0}{?@_test.function.~isinstance}") (#set! modifiers "narrowing")
  (#set! type "#or({@_test.arguments.1.*}){?@_test.arguments.1.=(} || {@_test.arguments.1}") (#set! until "parent")) @variable

; The grammar reads [*f(x)] as a call of *f.
(call function: [(identifier) @name (attribute attribute: (identifier) @name) (list_splat (identifier) @name)]
  (#set! value "{function.object}") (#set! arguments "({arguments}){?=generator_expression} || ({arguments.*})")) @call
(call function: (identifier) @name (#eq? @name "cast") (#set! arguments "(#class({:arguments.0}),?)")) @call
(decorator [(identifier) @name (attribute attribute: (identifier) @name)] @call (#set! value "{object}"))

(attribute attribute: (identifier) @name (#set! value "{object}")) @use
(type (identifier) @name @use (#set! modifiers "type"))
(argument_list (identifier) @name @use)
