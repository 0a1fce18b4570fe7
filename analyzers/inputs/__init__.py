"""What an operator may be given: the evidence, the guesses, and the arrays that are drawn from them."""
