"""The script in docs/api.md, as it stands there, against the real server."""

import re
import subprocess
import sys
from statistics import fmean

import pytest

from tests.cast import SKILLS
from tests.conftest import ROOT
from tests.judging.standin import StandIn, score_for
from tests.servers import serving


@pytest.mark.slow
def test_the_script_uploads_judges_and_reports(cli, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.DOTALL)
    texts = {system: [f"{system} says {n}" for n in range(3)] for system in ("one", "other")}
    instances = [f"{n},Ask {n},{';'.join(SKILLS)}" for n in range(3)]
    responses = [f"{n},{system},{text}" for system in texts for n, text in enumerate(texts[system])]
    (tmp_path / "instances.csv").write_text("\n".join(["id,instruction,skills", *instances]))
    (tmp_path / "responses.csv").write_text("\n".join(["instance,system,text", *responses]))
    token = cli("add_user", "admin", "--role", "admin", "--token").stdout.strip()

    with StandIn() as endpoint, serving(cli, OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY="unused") as site:
        variables = cli.env | {"FLASKEVAL_URL": site.url, "FLASKEVAL_TOKEN": token, "no_proxy": "127.0.0.1"}
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=120
        )

    assert done.returncode == 0, done.stderr
    means = {system: fmean(score_for(text, skill) for text in texts[system] for skill in SKILLS) for system in texts}
    assert {system: float(mean) for system, mean in map(str.split, done.stdout.splitlines())} == pytest.approx(means)
