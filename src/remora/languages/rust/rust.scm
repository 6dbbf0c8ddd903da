(function_item name: (_) @name body: (_) @body) @function
(function_signature_item name: (_) @name) @function
((macro_definition name: (_) @name) @function (#set! kind "macro"))
; What `repairs.py` makes of `macro name {}`. `dialect.py` drops the real calls.
((macro_invocation macro: (scoped_identifier name: (_) @name)) @function (#set! kind "macro"))

((struct_item name: (_) @name) @class (#set! kind "struct"))
((union_item name: (_) @name) @class (#set! kind "union"))
((enum_item name: (_) @name body: (_) @body) @class (#set! kind "enum"))
((trait_item name: (_) @name body: (_) @body) @class (#set! kind "trait"))
((type_item name: (_) @name) @class (#set! kind "type"))
((mod_item name: (_) @name body: (_) @body) @class (#set! kind "mod"))
; `dialect.py` names it after its type.
(impl_item) @scope

((const_item name: (_) @name) @variable (#set! kind "const"))
((static_item name: (_) @name) @variable (#set! kind "static"))
((associated_type name: (_) @name) @variable (#set! kind "type"))
((field_declaration name: (_) @name) @variable (#set! kind "field"))
((enum_variant name: (_) @name) @variable (#set! kind "variant"))
(enum_variant name: (_) @name body: (field_declaration_list) @scope)

(call_expression function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
; `macros.py` finds the calls in its arguments.
(macro_invocation) @call
