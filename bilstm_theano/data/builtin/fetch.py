"""Fetching a data set of the catalog, once, into the user's cache."""

from pathlib import Path

from bilstm_theano.data.builtin.catalog import CATALOG
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note


def fetch(name: str) -> dict[str, Path]:
    """Download what is not yet cached, check every file's hash, and print licence and credit.

    Gives each split's path, which `read_corpus` reads with no options.
    """
    import pooch

    entry = CATALOG[name]
    note(f"{name}: {entry.about}\n  licence: {entry.licence}\n  credit: {entry.credit}")
    files = pooch.create(
        pooch.os_cache("bilstm-theano") / "data",
        base_url=entry.url,
        registry={f"{name}/{file}": digest for file, digest in entry.sha256.items()},
        urls={f"{name}/{file}": entry.url + file for file in entry.sha256},
        env="BILSTM_THEANO_DATA",
    )
    folder = files.abspath / name
    for file in entry.sha256:
        try:
            files.fetch(f"{name}/{file}")
        except (OSError, ValueError) as error:
            raise UserError(
                f"cannot fetch {entry.url}{file}: {error}\n"
                f"If you can get the file another way, put it in {folder}"
            ) from error
    return {split: folder / file for split, file in entry.splits.items()}
