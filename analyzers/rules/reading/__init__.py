"""What the remark rules read from source: comments, formulas, names and the steps of a test."""
