(function_signature) @function
(class_body [(method_signature) (abstract_method_signature)] @method)
(abstract_class_declaration) @class
((interface_declaration) @class (#set! kind "interface"))
((type_alias_declaration) @class (#set! kind "type"))
((enum_declaration) @class (#set! kind "enum"))
([(internal_module) (module)] @class (#set! kind "namespace"))

[(public_field_definition) (enum_assignment)] @variable
(enum_body name: (_) @name @variable)
(interface_body [(property_signature) (method_signature)] @variable)
(type_alias_declaration value: (object_type [(property_signature) (method_signature)] @variable))
