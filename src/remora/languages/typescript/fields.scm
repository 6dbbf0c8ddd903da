; JavaScript's grammar alone has this node.
(field_definition) @variable
