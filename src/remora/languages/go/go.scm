(function_declaration name: (_) @name body: (_)? @body) @function
; `dialect.py` finds the receiver's type, which may be a pointer, generic or in parentheses.
(method_declaration name: (_) @name body: (_)? @body) @method
((type_spec name: (_) @name) @class (#set! kind "type"))
((type_alias name: (_) @name) @class (#set! kind "type"))

; `dialect.py` makes a variable of each name that these declare.
((const_spec) @variable (#set! kind "const"))
((var_spec) @variable (#set! kind "var"))

(call_expression function: [
  (identifier) @call
  (selector_expression field: (_) @call)
  (index_expression operand: [(identifier) @call (selector_expression field: (_) @call)])])
; The grammar takes `Map[int](x)` for a conversion.
(type_conversion_expression type: (generic_type type: [(type_identifier) @call (qualified_type name: (_) @call)]))
