"""Every use of Hydra's private API. `pyproject.toml` holds Hydra below 1.4 for these.

`hydra.compose` is not used, for two reasons. It needs global state, which a caller's own program
may be using. And it composes Hydra's own settings each time, which takes ten times as long as an
option does.
"""

from pathlib import Path
from typing import Any

# The loader behind `hydra.compose`, which the override parser also needs for `glob`.
from hydra._internal.config_loader_impl import ConfigLoaderImpl

# Follows `defaults:`, and is the one entry that can leave Hydra's own settings out.
from hydra._internal.defaults_list import create_defaults_list

# The public way to put a folder first is a plug-in, registered for the whole process.
from hydra._internal.utils import create_config_search_path
from omegaconf import OmegaConf


def loader_of(folders: list[Path]) -> ConfigLoaderImpl:
    """The first folder wins a clash of names."""
    search_path = create_config_search_path(None)
    for folder in reversed(folders):
        search_path.prepend("carleman", f"file://{folder}")
    return ConfigLoaderImpl(search_path)


def compose(loader: ConfigLoaderImpl, name: str) -> Any:
    """What `hydra.compose(name)` gives, as plain data with its interpolations unresolved."""
    files = loader.repository
    defaults = create_defaults_list(files, name, [], prepend_hydra=False, skip_missing=False)
    return OmegaConf.to_container(
        loader._compose_config_from_defaults_list(defaults.defaults, files)
    )
