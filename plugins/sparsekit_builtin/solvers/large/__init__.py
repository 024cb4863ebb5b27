"""Methods that need only products with X, and hold nothing of size n × k, k × d or k × k."""
