"""The tools and models of other agent frameworks, as the kit's own."""
