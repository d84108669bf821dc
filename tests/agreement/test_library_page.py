import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_example_prints_what_the_page_says_without_django():
    code, printed = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    code += "import sys; assert 'django' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (printed, "")
