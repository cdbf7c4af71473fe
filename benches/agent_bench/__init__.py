"""The parts of `agents.py`. Its providers are the SDK suite's, with each vendor's real rules."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests" / "sdk"))
