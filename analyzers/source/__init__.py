"""Revisions, diffs and search across a repository."""
