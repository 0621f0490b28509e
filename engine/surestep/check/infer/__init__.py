"""The types of expressions and templates in a scope."""
