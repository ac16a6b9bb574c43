"""How values are frozen, stored and compared."""
