"""Evaluates the syntax tree on core tensors, under a budget."""
