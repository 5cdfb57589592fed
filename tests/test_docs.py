"""The Python in the docs runs, on the demo data with a tiny model."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCKS = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", BLOCKS)
def test_the_code_runs(name, tiny_llm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("recgym.llm.loading._local_model", lambda *arguments: tiny_llm)
    exec(BLOCKS[name].replace("ML1M", "Demo").replace("LastFM", "Demo").replace("learn(2048)", "learn(0)"), scope := {})
    assert scope.keys() & {"env", "recgym"}
