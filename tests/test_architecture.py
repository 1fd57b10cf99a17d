import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_imports_run_down_the_table_in_the_docs():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    depth = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    for path in set(ROOT.glob("pyg_edna/**/*.py")) - set(ROOT.glob("pyg_edna/__*.py")):
        own, text = path.relative_to(ROOT).parts[1].removesuffix(".py"), path.read_text("utf-8")
        imported = " ".join(map("".join, re.findall(r"from pyg_edna(?:\.(\w+)| import (.*))", text)))
        for name in set(re.findall(r"\w+", imported)) - {own, "__version__"}:
            assert depth[name] > depth[own], f"{path} imports {name}"
