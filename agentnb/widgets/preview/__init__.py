"""What the waiting calls would do: in the decision panel, as text and as plain HTML."""
