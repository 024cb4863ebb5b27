"""The matrix interface, its forms and its views."""
