"""A run of many clients at once, and the evidence that it is judged by."""
