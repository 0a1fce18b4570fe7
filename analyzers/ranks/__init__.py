"""Runs a distributed operator on simulated ranks, and finds the convention that its rule follows."""
