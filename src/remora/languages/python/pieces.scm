; What a file is cut into. Of matches inside one another, the outermost counts.
(function_definition) @piece
(decorated_definition definition: (function_definition)) @piece

; A method is read in the light of its class's name.
(class_definition) @class

; Whether a handler raises again is judged from all the code in it, so it stays whole.
(except_clause) @whole
