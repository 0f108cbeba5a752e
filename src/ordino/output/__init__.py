"""Views of diagnostics, plans, states and progress. They decide nothing.

Text and JSON are returned without a final newline.
"""
