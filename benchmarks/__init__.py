"""Timings and long studies: `./run benchmark [NAME]`."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "build" / "peers"
sys.path.append(str(PEERS))
