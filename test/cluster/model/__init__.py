"""A model of wfresume's documented behaviour, which shares no code with the extension.

Time is a whole number of days. Every interval in a generated definition is too, but for backoffs,
which last under an hour and so end with the next move of the clock.
"""
