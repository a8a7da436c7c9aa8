from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from physlens.base.controls import model_and_control, subject_name
from physlens.base.ledger import Ledger, replacing
from physlens.base.results import Results
from physlens.base.settings import Device
from physlens.embeddings.receipts import Embedded
from physlens.probes.settings import Probe as ProbeSettings
from physlens.workflow.config import TEST, TRAIN
from physlens.workflow.plan import Plan
from physlens.workflow.rates import MARGIN, SLOWEST
from physlens.workflow.site import Site
from physlens.workflow.stage import Stage
from physlens.workflow.stages.embed import RECEIPT, Embed, embedded, shards

if TYPE_CHECKING:
    from physlens.probes.selection import Member

READ_BYTES_PER_SECOND = 2e8


@dataclass
class Probe(Stage):
    """Trains one member of a population, and tests it."""

    place = "work/probes/{backbone}/seed{seed}"
    backbone: str  # perhaps under a control, as `dinov2-large@shuffled`
    seed: int
    settings: ProbeSettings
    device: Device
    max_bad_share: float
    tokens: list[Embed]

    @classmethod
    def of(cls, plan: Plan, backbone: str, seed: str) -> Self:
        model, control = model_and_control(backbone)
        config, tokens = plan.config, shards(plan, subject_name("tokens", control), model, [TRAIN, TEST])
        return cls(
            plan.results,
            backbone,
            int(seed),
            plan.divergence.probe,
            config.device,
            config.max_bad_share,
            tokens,
        )

    @property
    def predictions(self) -> Path:
        return self.results / "predictions" / self.backbone / f"seed{self.seed}.csv"

    def ledgers(self) -> list[Ledger]:
        return [Ledger(self.predictions, lone=True)]

    def code(self) -> tuple[str, ...]:
        return "probes", "subjects.probe", "subjects.subject", "compute.devices"

    def megabytes(self) -> float:
        """The libraries and a saved state, and a few batches."""
        state = 16 * self.settings.parameters * len(self.settings.grid)
        return 4_000 + (2 * state + 8 * self.settings.batch_size * self._row_bytes()) / 1e6

    def seconds(self, rule: str = "probe") -> float:
        probe, row_bytes, measured = self.settings, self._row_bytes(), Site.of(rule).rates.probe_operations
        rate = measured / MARGIN if measured else SLOWEST[self.device]
        each = len(probe.grid) * step_operations(probe, row_bytes) / rate + row_bytes / READ_BYTES_PER_SECOND
        return self.tokens[0].index.clips() * probe.epochs * each

    def run(self) -> None:
        from physlens.base.tables import write_table
        from physlens.subjects.probe import member_results, refuse_leaks

        with embedded(self.tokens, self.max_bad_share) as datasets:
            learned, tested = datasets[TRAIN], datasets[TEST]
            # Its model's job checks the same clips. Under a control, different clips may look alike.
            is_control = bool(self.tokens[0].after)
            compared = (
                Results() if is_control else refuse_leaks(learned, tested, self.tokens[0].index.folder.parent)
            )
            member = self.member(learned)
            table, results = member_results(member, tested.features, self.backbone, self.seed)
        results += learned.notes(f"{self.backbone}, training clips") + tested.notes(
            f"{self.backbone}, test clips"
        )
        (results + compared + Results({"predictions": table})).save(self.folder)
        with replacing(self.predictions) as partial:
            write_table(table, partial)

    def member(self, learned: Embedded) -> "Member":
        """Trained, or as it was saved."""
        from physlens.compute import devices
        from physlens.compute.checkpoint import Checkpoint
        from physlens.probes.selection import train_member

        devices.require(self.device)
        key = self.key("seed", "settings", "device", content=learned.content())
        with Checkpoint(self.saved_training, key) as checkpoint:
            taught = learned.pool.clips, learned.features, self.settings, self.seed, self.device
            return train_member(*taught, checkpoint, Site.of("probe").rates.probe_compiled)

    def _row_bytes(self) -> int:
        return max(job.fact(RECEIPT, "row_bytes") for job in self.tokens)


def step_operations(probe: ProbeSettings, token_bytes: float) -> float:
    """Roughly, to train one probe on these tokens once."""
    return 48 * probe.depth * (probe.width or 1024) * token_bytes
