"""TypeScript, TSX and JavaScript, as one family: they import each other, and a file may turn from one to another."""
