"""A reader for each family of network formats. Each returns ``Edges``."""
