"""EDNA: anchors, heat with an evolved τ, and the search over starts."""
