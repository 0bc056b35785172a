"""What the daemon asks of the operating system, where systems differ. `base.py` has the questions."""

import sys

from ttyhelm.transports.system.base import System
from ttyhelm.transports.system.linux import Linux

system: System = Linux() if sys.platform == "linux" else System()
