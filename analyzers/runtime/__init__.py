"""What frameworks do around the code that they run: their engines and the contracts of their rules."""
