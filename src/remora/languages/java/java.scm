(class_declaration name: (_) @name body: (_) @body) @class
((interface_declaration name: (_) @name body: (_) @body) @class (#set! kind "interface"))
((enum_declaration name: (_) @name body: (_) @body) @class (#set! kind "enum"))
((record_declaration name: (_) @name body: (_) @body) @class (#set! kind "record"))
((annotation_type_declaration name: (_) @name body: (_) @body) @class (#set! kind "annotation"))

(method_declaration name: (_) @name body: (_)? @body) @method
(annotation_type_element_declaration name: (_) @name) @method
((constructor_declaration name: (_) @name body: (_) @body) @method (#set! kind "constructor"))
((compact_constructor_declaration name: (_) @name body: (_) @body) @method (#set! kind "constructor"))

; `dialect.py` makes a variable of each name that these declare.
([(field_declaration) (constant_declaration)] @variable (#set! kind "field"))
((enum_constant name: (_) @name) @variable (#set! kind "constant"))
(enum_constant name: (_) @name body: (_) @scope)

(method_invocation name: (_) @call)
(method_reference "::" (identifier) @call)
(object_creation_expression type: [
  (type_identifier) @call
  (scoped_type_identifier (type_identifier) @call .)
  (generic_type [(type_identifier) @call (scoped_type_identifier (type_identifier) @call .)])])
