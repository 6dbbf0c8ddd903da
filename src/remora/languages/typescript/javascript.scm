; `bindings.py` finds what each of these is bound to, and drops the anonymous ones.
[(function_declaration) (generator_function_declaration)] @function
[(arrow_function) (function_expression) (generator_function)] @function
(method_definition) @method
[(class_declaration) (class)] @class

((variable_declarator
  name: [
    (identifier) @name
    (array_pattern (identifier) @name)
    (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
  ]) @variable
  (#set! kind "variable"))
((assignment_expression left: (member_expression property: (_) @name)) @variable
  (#set! kind "variable"))

(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])
