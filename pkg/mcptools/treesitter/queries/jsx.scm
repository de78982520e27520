; An element that is not plain HTML calls its component.
(jsx_opening_element name: (identifier) @name @call (#match? @name "^[A-Z]"))
(jsx_self_closing_element name: (identifier) @name @call (#match? @name "^[A-Z]"))
(jsx_opening_element name: (member_expression property: (_) @name) @call (#set! value "{object}"))
(jsx_self_closing_element name: (member_expression property: (_) @name) @call (#set! value "{object}"))
