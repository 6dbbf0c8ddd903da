"""One module for each group of tables. Only a table's owner writes to it."""
