"""Flags from the dataclasses of options."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from bilstm_theano.options import flag, option_names, option_types

_METAVARS = {int: "N", float: "X"}


class _Several(argparse.Action):
    """One value as it is, and several as a list."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Any = None) -> None:
        if (before := getattr(namespace, self.dest)) is not None:
            value = [*before, value] if isinstance(before, list) else [before, value]
        setattr(namespace, self.dest, value)


def add_options(
    parser: argparse.ArgumentParser, title: str, group: Any, only: Collection[str] | None = None
) -> None:
    """A flag that is not given stays None, so that a resumed run can tell."""
    section, types = parser.add_argument_group(title), option_types(group)
    for item in fields(group):
        if only is not None and item.name not in only:
            continue
        kind, rules = types[item.name], item.metadata
        text = rules["help"].replace("%", "%%")
        if item.default is not None and item.default is not False:
            text += f" (default: {'on' if item.default is True else item.default})"
        if kind is bool:
            action = "store_true" if item.default is False else argparse.BooleanOptionalAction
            settings: dict[str, Any] = {"action": action}
        else:
            metavar = rules["metavar"] or _METAVARS.get(kind)
            settings = {"type": kind, "choices": rules["choices"], "metavar": metavar}
            if item.name == "train":
                settings["action"] = _Several
        section.add_argument(flag(item.name), default=None, help=text, **settings)


def add_own_cell(parser: argparse.ArgumentParser) -> None:
    text = "for a model that was trained with a cell of your own: that cell again"
    parser.add_argument("--cell", metavar="FILE.py:NAME", help=text)


def given_options(args: argparse.Namespace, *groups: Any) -> dict[str, Any]:
    names = option_names(*groups)
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
