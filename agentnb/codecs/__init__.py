"""Ways to store the values of numpy and pandas, which the core does not import."""
