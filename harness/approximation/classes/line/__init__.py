"""Classes of functions of one form, whose law is known: an engine for each kind of ball."""
