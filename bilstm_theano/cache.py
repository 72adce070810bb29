"""Where things are kept that take time to make, and may be deleted at any time."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("BILSTM_THEANO_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("bilstm_theano")
