"""Other IK solvers, called at their best. Each adapter's ``variants(arm, kind)`` are the settings to try."""

import ctypes
import sys
from pathlib import Path

# Where ./run bench installs them: by pip, by pip for cmeel's wheels, and by micromamba.
_SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
sys.path += [
    str(Path(sys.prefix, "peers", folder, _SITE)) for folder in ("", f"{_SITE}/cmeel.prefix", "conda")
]

# conda-forge's PyKDL needs its own C++ runtime, and the first one loaded wins: import this before NumPy.
_RUNTIME = Path(sys.prefix, "peers/conda/lib/libstdc++.so.6")
if _RUNTIME.exists():
    ctypes.CDLL(str(_RUNTIME))
