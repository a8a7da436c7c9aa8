"""The workflow's settings. config/config.yaml gives every value, so these models only check them."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from physlens.backbones.settings import Backbone
from physlens.base.controls import CONTROLS
from physlens.base.settings import Device, Settings, describe, merged
from physlens.datasets.physion.settings import Physion
from physlens.datasets.settings import Dataset, Judge
from physlens.divergence.settings import Statistics
from physlens.embeddings.recipe import Surprise
from physlens.evaluation.settings import Evaluation
from physlens.lab.settings import Interventions, Simulation
from physlens.motion.settings import MotionTraining
from physlens.phyprobe import released
from physlens.phyprobe.settings import Auditing, Training
from physlens.probes.settings import Probe
from physlens.video.settings import FOLDER_FPS, Decoder, Opening, Spread

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"  # names become folders and wildcards
CONTROLLED = f"{NAME}(?:@{NAME})?"  # perhaps under a control
TRAIN, TEST, FOLDERS, PHYSION_TABLES = "probe-train", "probe-test", "folders", "physion-tables"
PHYSION, LAB_TRAIN, LAB_SETS = "physion", "lab-train", "lab-sets"
RELEASED, SURPRISE, RELEASED_BACKBONE = "released", "surprise", "pe-core-g14"


def _once_each(items: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    if len(set(items)) < len(items):
        raise ValueError("an item is listed twice")
    return items


type Distinct[Item] = Annotated[tuple[Item, ...], AfterValidator(_once_each)]
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Seeds = Annotated[Distinct[NonNegativeInt], Field(min_length=1)]


class Divergence(Settings):
    backbones: Distinct[Name]
    seeds: Seeds
    physion: Physion
    train: Path | None
    test: Path | None
    humans: Distinct[Path] | None
    labels: Path | None
    features: Literal["states", "replay"] | Path | None = Field(union_mode="left_to_right")
    predictions: Distinct[Path]
    simulator: bool = False
    sampling: Opening
    grid: PositiveInt | None
    probe: Probe
    statistics: Statistics
    controls: Distinct[str]
    layers: dict[Name, Distinct[PositiveInt]]
    controlled: Distinct[Name] | None
    control_seeds: Seeds | None
    vlms: Distinct[Name]
    questions: Annotated[Distinct[Annotated[str, Field(pattern=r"\S")]], Field(min_length=1, max_length=64)]
    interventions: Interventions | None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not (self.backbones or self.vlms or self.predictions or self.simulator):
            raise ValueError("give at least one of `backbones`, `vlms`, `predictions` and `simulator`")
        _require("controls", self.controls, CONTROLS)
        if self.test and (self.humans is None or self.features in ("states", "replay")):
            raise ValueError(
                "with your own `test` clips, Physion's votes and states do not apply: "
                "set `humans` to a list of files or [], and `features` to a file or null"
            )
        if self.test and self.simulator:
            raise ValueError(
                "the `simulator` needs Physion's scenes, which your own `test` clips do not have"
            )
        return self


class Variant(Settings):
    backbone: Name
    training: Training


class PhyProbe(Settings):
    backbone: Name
    seeds: Seeds
    sampling: Spread
    datasets: dict[Name, Dataset]
    use_datasets: Distinct[Name] | None
    benchmarks: Distinct[Name]
    training: Training
    variants: dict[Name, dict[str, Any]]
    use_variants: Distinct[Name] | None
    released_backbone: Name | None
    released_head: Path | None
    surprise_backbone: Name | None
    surprise: Surprise
    judges: dict[Name, dict[Name, Judge]]
    evaluation: Evaluation
    audit: Auditing
    extend: bool = False

    def variant(self, name: str) -> Variant:
        changes = dict(self.variants[name])
        backbone = changes.pop("backbone", self.backbone)
        return Variant(backbone=backbone, training=merged(self.training.model_dump(), changes))

    def supplied(self, dataset: str) -> bool:
        settings = self.datasets[dataset]
        return bool(settings.path or settings.simulated) and dataset in _chosen(
            self.use_datasets, self.datasets
        )

    @property
    def used_variants(self) -> dict[str, Variant]:
        return {name: self.variant(name) for name in _chosen(self.use_variants, self.variants)}

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        _require("use_datasets", self.use_datasets or (), self.datasets)
        _require("use_variants", self.use_variants or (), self.variants)
        _require("benchmarks", self.benchmarks, self.datasets)
        _require("audit.dataset", filter(None, [self.audit.dataset]), filter(self.supplied, self.datasets))
        for name, files in self.judges.items():
            _require(f"judges.{name}", files, self.benchmarks)
        for name in self.variants:
            try:
                _require("training.sources", self.variant(name).training.sources, self.datasets)
            except ValidationError as error:
                raise ValueError(f"variants.{name}:\n  {describe(error)}") from None
            for source in self.variant(name).training.weighted:
                if self.datasets[source].record.evaluation_only:
                    raise ValueError(f"{source} is licensed for evaluation only: take it out of `sources`")
        scorers = [RELEASED, SURPRISE, *self.variants, *self.judges]
        for names in (
            scorers,
            [TRAIN, TEST, FOLDERS, PHYSION, PHYSION_TABLES, LAB_TRAIN, LAB_SETS, *self.datasets],
        ):
            if taken := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {taken[0]} is taken; choose another")
        if self.surprise_backbone and self.surprise.window > self.sampling.frames:
            raise ValueError("surprise.window must not exceed sampling.frames")
        return self


class Score(Settings):
    folders: Distinct[Path]
    head: Name
    clip_seconds: float | None = Field(gt=0)
    fps: float = Field(FOLDER_FPS, gt=0, allow_inf_nan=False)


class Config(Settings):
    name: Name
    methods: Annotated[Distinct[Literal["divergence", "phyprobe"]], Field(min_length=1)]
    store: Path
    device: Device
    decoder: Decoder
    max_bad_share: float = Field(ge=0, le=1)
    max_minutes: PositiveInt
    container: Path | None = None
    shards: dict[Name, Annotated[int, Field(ge=1, le=1000)]]
    simulation: Simulation | None
    backbones: dict[Name, Backbone]
    divergence: Divergence
    phyprobe: PhyProbe
    score: Score
    motion: MotionTraining

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        phyprobe = self.phyprobe
        simulated = self.divergence.physion.simulated or any(
            data.simulated for data in phyprobe.datasets.values()
        )
        if self.simulation and not simulated:
            raise ValueError(
                "`simulation` gives the sizes of the datasets with `format: simulated`, and there are none"
            )
        _require("shards", self.shards, [TRAIN, TEST, FOLDERS, LAB_TRAIN, LAB_SETS, *phyprobe.datasets])
        _require("score.head", [self.score.head], [RELEASED, *phyprobe.variants])
        vlms = [name for name, backbone in self.backbones.items() if backbone.family == "vlm"]
        encoders = [name for name in self.backbones if name not in vlms]
        _require("divergence.backbones", self.divergence.backbones, encoders)
        _require("divergence.layers", self.divergence.layers, encoders)
        _require("divergence.controlled", self.divergence.controlled or (), self.backbones)
        _require("divergence.vlms", self.divergence.vlms, vlms or ["the backbones of family vlm"])
        for key in ("backbone", "released_backbone", "surprise_backbone"):
            _require(f"phyprobe.{key}", filter(None, [getattr(phyprobe, key)]), encoders)
        for name, variant in phyprobe.used_variants.items():
            _require(f"phyprobe.variants.{name}.backbone", [variant.backbone], encoders)
        if phyprobe.surprise_backbone and self.backbones[phyprobe.surprise_backbone].family != "vjepa2":
            raise ValueError("phyprobe.surprise_backbone must be of family vjepa2, or null")
        if phyprobe.released_backbone and not released.suits(
            self.backbones[phyprobe.released_backbone], phyprobe.sampling
        ):
            raise ValueError(
                "the released head needs PE-Core-G14 at size 480 without normalisation, "
                "and 48 frames at 16 fps: restore those, or set phyprobe.released_backbone to null"
            )
        return self


def _chosen(selection: Iterable[str] | None, everything: Iterable[str]) -> list[str]:
    return list(everything if selection is None else selection)


def _require(key: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{key} names {unknown[0]!r}, which is not one of: {', '.join(known)}")
