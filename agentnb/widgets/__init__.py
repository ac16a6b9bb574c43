"""How runs look: as text in a terminal, and as HTML in a notebook."""
