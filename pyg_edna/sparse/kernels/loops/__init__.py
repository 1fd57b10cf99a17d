"""The compiled inner loops. ``pyg_edna.sparse.kernels`` says what each computes."""
