"""Every public name, parameter, key and flag of commit 342e534 is still there, with its default.

`interface.jsonl` is what `interface.py` prints at that commit, but that a learner takes only its
degree by position, which its constructor then enforced and its signature did not show, and that
`Uniform` takes nothing by position (see the changelog).
"""

import importlib
import json
from pathlib import Path

import pytest
from released import interface

LINES = Path(__file__).with_name("interface.jsonl").read_text(encoding="utf-8").splitlines()


def pinned(section):
    # A measure's repr now leaves its defaults out.
    entries = (json.loads(line.replace("loc=0.0, scale=1.0, dim=1", "")) for line in LINES)
    return [pytest.param(key, value, id=key) for kind, key, value in entries if kind == section]


def assert_takes_the_same_calls(released, current):
    """Positions and defaults stay, and a new parameter has a default."""
    positional = [name for name, by_position, _ in released if by_position]
    assert [name for name, by_position, _ in current if by_position][
        : len(positional)
    ] == positional
    defaults = {name: default for name, _, default in current}
    for name, _, default in released:
        assert default in (None, defaults.pop(name)), name
    assert None not in defaults.values()


@pytest.mark.parametrize(("name", "released"), pinned("names"))
def test_a_public_name_takes_the_same_calls(name, released):
    value = interface.find(name)
    if "parameters" in released:
        describe = interface.constructor if "members" in released else interface.parameters
        assert_takes_the_same_calls(released["parameters"], describe(value))
    if released.get("members"):
        members = interface.members(value, bool)
        for member, parameters in released["members"].items():
            if parameters is None:
                assert member in members or hasattr(value, member), member
            else:
                current = interface.parameters(getattr(value, member))
                assert_takes_the_same_calls(parameters, current)


@pytest.mark.parametrize(("name", "released"), pinned("options"))
def test_an_option_keeps_its_keys_and_defaults(name, released):
    assert released.items() <= interface.options()[name].items()


@pytest.mark.parametrize(("name", "_"), pinned("suites"))
def test_a_suite_is_still_there(name, _):
    assert (interface.CONF / "suite" / f"{name}.yaml").is_file()


@pytest.mark.parametrize(("command", "released"), pinned("flags"))
def test_a_command_keeps_its_flags(command, released):
    assert set(released) <= set(interface.flags(command))


@pytest.mark.parametrize("package", interface.PACKAGES)
def test_every_exported_name_exists(package):
    module = importlib.import_module(f"harness{package}")
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
