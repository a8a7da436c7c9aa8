from dataclasses import dataclass
from pathlib import Path
from typing import Self

from physlens.base.ledger import Ledger, replacing
from physlens.motion.settings import MotionTraining
from physlens.workflow.plan import Plan
from physlens.workflow.stage import Stage


@dataclass
class TrainMotion(Stage):
    """The weights of the motion scorer, from a seed alone."""

    place = "work/motion"
    training: MotionTraining

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.results, plan.config.motion)

    @property
    def weights(self) -> Path:
        return self.results / "motion.safetensors"

    def ledgers(self) -> list[Ledger]:
        return [Ledger(self.weights, lone=True)]

    def code(self) -> tuple[str, ...]:
        own = (f"motion.{name}" for name in ("cues", "drifts", "lessons", "model", "training"))
        return *own, "lab", "video.pacing", "video.transforms"

    def megabytes(self) -> float:
        return 4000 + 0.9 * self.training.lessons

    def seconds(self) -> float:
        """On one core, without bf16 instructions."""
        return 0.5 * self.training.lessons + 4 * self.training.steps

    def run(self) -> None:
        from physlens.motion.lessons import make_lessons
        from physlens.motion.model import save_model
        from physlens.motion.training import fit

        seed, count, steps = self.training.seed, self.training.lessons, self.training.steps
        with replacing(self.weights) as partial:
            save_model(fit(make_lessons(seed, count), steps, seed), partial, self.training.model_dump())
