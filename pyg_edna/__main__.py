from pyg_edna.cli import main

main(prog_name="pyg-edna")
