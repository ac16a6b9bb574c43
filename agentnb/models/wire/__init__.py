"""Histories, tools and calls in the forms that providers accept. Nothing here needs httpx."""
