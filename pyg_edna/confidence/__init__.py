"""How far to trust a matching, whichever aligner made it."""
