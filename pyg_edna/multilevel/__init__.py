"""The mathematics of FINAL-P and Moana: one matrix equation, and a factorisation that shrinks it."""
