"""A store as a list of conversations: a row for each, and the search, filters and sort on them."""
