"""How fast the site's cards are, as `doctor --measure` found. Requests follow from it, and no result does."""

import json
from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from physlens.base.errors import InputError
from physlens.base.files import write_text
from physlens.base.settings import Device, Settings
from physlens.workflow.sbatch import Request

FILE, FORMAT = Path("results/rates.json"), 1
# Operations a second, where nothing is measured. Time must do for a T4 in fp32, and cores for an H100.
SLOWEST, FASTEST = {"cuda": 4e12, "cpu": 1e11}, 4e14
MARGIN = 2  # on measured times


class ClipRate(Settings):
    seconds_per_clip: PositiveFloat
    compiled: bool
    cores: PositiveInt


class Rates(Settings):
    card: str | None = None
    probe_operations: PositiveFloat | None = None  # in a second
    probe_compiled: bool = False
    clips: dict[str, ClipRate] = Field({})  # by `Embed.rate_name`


class _File(Settings):
    format: int = FORMAT
    places: dict[str, Rates] = Field({})


def place_of(device: Device, request: Request) -> str:
    """Rates hold only where they were measured."""
    return " ".join([device, *request.hardware])


def load(place: str) -> Rates:
    return _read().places.get(place, Rates())


def save(place: str, rates: Rates) -> None:
    write_text(_File(places=_read().places | {place: rates}).model_dump_json(indent=1), FILE)


def _read() -> _File:
    if not FILE.exists():
        return _File()
    try:
        if (version := (values := json.loads(FILE.read_bytes()))["format"]) > FORMAT:
            raise InputError(
                f"{FILE} has format {version}, and this physlens reads {FORMAT}. Upgrade physlens."
            )
        return _File.model_validate(values)
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{FILE} is damaged. Delete it, and run `physlens doctor --measure`.") from error
