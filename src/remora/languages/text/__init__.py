"""Any file that is in none of the languages. It is one node."""
