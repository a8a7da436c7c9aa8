"""A kind of responder: how what it is shown becomes a predictions table."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

import pandas as pd
from numpy.typing import ArrayLike

from physlens.base.results import Results


@dataclass(frozen=True)
class Answers:
    stimuli: list[str]
    chances: Mapping[Hashable, ArrayLike]  # of yes, by member, in the order of `stimuli`
    about: Results = field(default_factory=Results)  # how it was fitted, and what it left out


@dataclass(frozen=True)
class Subject[Shown]:
    """It is shown clips' tokens, their files or scenes, by stimulus, and never their labels."""

    model: str
    answer: Callable[[Shown], Answers]

    def observe(self, shown: Shown) -> Results:
        """With the table `predictions`: model, seed, stimulus, prediction."""
        answers = self.answer(shown)
        members = (
            pd.DataFrame({"model": self.model, "seed": seed, "stimulus": answers.stimuli, "prediction": own})
            for seed, own in answers.chances.items()
        )
        return Results({"predictions": pd.concat(members, ignore_index=True)}) + answers.about
