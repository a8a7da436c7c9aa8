"""The whole model-human comparison, from tables to results. The workflow and the command both call this."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import nan
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from physlens.base.bootstrap import Bootstrap
from physlens.base.errors import InputError
from physlens.base.files import expanded
from physlens.base.results import HUMAN, REFERENCES, About, Metric, Results
from physlens.base.spelling import folded
from physlens.base.table_files import Given, source, sources
from physlens.base.workers import in_parallel, overlapped
from physlens.datasets.physion.settings import Physion
from physlens.divergence import published
from physlens.divergence.accuracy import OVERALL, accuracy, by_scenario, calibration, difficulty
from physlens.divergence.agreement import by_panel_size, hierarchy
from physlens.divergence.attribution import attribution
from physlens.divergence.contrasts import differences, sensitivity
from physlens.divergence.controls import set_apart
from physlens.divergence.fingerprints import fingerprints
from physlens.divergence.graded import graded
from physlens.divergence.inputs import Inputs, training_accuracies
from physlens.divergence.pairwise import POOLED, has_pairs, pairwise
from physlens.divergence.populations import STUDY, Population, reported
from physlens.divergence.quadrants import by_stimulus, quadrants
from physlens.divergence.references import references
from physlens.divergence.settings import DEFAULTS, Statistics
from physlens.divergence.similarity import similarity
from physlens.divergence.undefined import explain_blanks
from physlens.physics.catalogue import CORE

MIN_STIMULI_FOR_FEATURES = 30
TOO_FEW = f"fewer than {MIN_STIMULI_FOR_FEATURES} stimuli with features"
CROSSING_FAMILIES = (
    "These families occur in several scenarios, and each counts as one family. "
    "If they are different ones, give each a name of its own."
)
UNCHECKED_RERENDERS = (
    "Some of Physion's red and yellow re-renders may end differently from what people saw. "
    "Their outcomes are not known here, so they are not counted."
)


# One thread is quicker on matrices this small, and gives the same digits on any number of cores.
@threadpool_limits.wrap(limits=1)
def compare(
    predictions: Given | Sequence[Given],
    humans: Given | Sequence[Given],
    labels: Given | Sequence[Given],
    features: Given | Sequence[Given] | None = None,
    *,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    yes: object = None,
    settings: Statistics | Mapping[str, object] = DEFAULTS,
    rerender_labels: Given | None = None,
    training: Given | Sequence[Given] = (),
    departures: Mapping[str, str] | None = None,
    scenes: Path | str | None = None,
) -> Results:
    """Every table that the input supports, with a note on each thing that is left out.

    Each table is a file, a data frame or a list of them.
    `columns` maps our names of columns to the tables' own. `yes` is the answer that means yes, or a list.
    `departures` names, by model, the settings in which its probes are not the paper's.
    `features="replay"` replays Physion's trials, from the commands in `scenes` or else downloaded ones.
    """
    settings = Statistics.parse(settings, "settings")
    results = Results(about=About("Models and people compared", settings.model_dump(mode="json")))
    humans, training = sources(humans, "humans"), sources(training, "training")
    inputs = Inputs(source(labels, "labels"), results, columns, yes)
    answers = inputs.predictions(sources(predictions, "predictions"))
    votes = inputs.humans(humans, settings.reversed_below) if humans else None
    replayed = _replayed(features, inputs.stimuli, scenes, settings)
    features = replayed.tables.get("features", features)
    measured = None if features is None else inputs.features(source(features, "features"))
    outcomes = map(inputs.rerender_labels, sources(rerender_labels, "rerender_labels"))
    rerendered = pd.concat([answers, *outcomes])
    trained = training_accuracies(training) if training else None
    inputs.check_options()

    everyone = _everyone(inputs, votes, settings, results)
    models = [_model(str(name), rows, everyone, results) for name, rows in answers.groupby("model")]
    models, controls = set_apart(models)
    baselines = references(everyone, max(model.seeds for model in models), settings)
    for baseline in baselines:
        results.metrics += _counts(baseline, len(baseline), 0)
    if humans:
        results.metrics += _counts(everyone, len(everyone), inputs.no_votes)
    populations = [*models, *baselines, everyone] if humans else [*models, *baselines]
    results = sum(overlapped(_responses, [(each, settings) for each in populations]), results)
    results += differences([*models, *baselines], settings) + controls
    results += _table1(results, populations, trained)
    if changed := _changed_outcomes(inputs.stimuli["label"], rerendered, results):
        results.tables["stimuli"]["rerender_differs"] = results.tables["stimuli"]["stimulus"].isin(changed)
        for population in populations:
            if same := population.where(~population.stimuli.index.isin(changed)):
                results += by_scenario(same, "table2_same_outcome")
                results += Results(hierarchy(same, settings, "agreement_same_outcome").tables)
    if humans:
        results += _features(populations, measured, settings)
    if published.is_physion_test_set(inputs.stimuli):
        results += published.comparison(results, populations, measured, settings, departures or {})
        if all(row.metric != "rerenders_checked" for row in results.metrics):
            results.note(STUDY, UNCHECKED_RERENDERS)
    explain_blanks(results)
    return results + replayed


def _replayed(
    features: object, stimuli: pd.DataFrame, scenes: Path | str | None, settings: Statistics
) -> Results:
    if not (isinstance(features, str) and features == "replay"):
        if scenes is not None:
            raise InputError(
                "Scene commands are used only if the features are `replay`. Give both, or neither."
            )
        return Results()
    from physlens.datasets.physion.replay import Trials, replay  # MuJoCo is slow to import

    return replay(Trials.fetched(stimuli, Physion(), None if scenes is None else expanded(scenes)), settings)


def _everyone(
    inputs: Inputs, votes: pd.DataFrame | None, settings: Statistics, results: Results
) -> Population:
    """People, on every stimulus that has votes. Without any, just the labelled stimuli."""
    stimuli, raters = inputs.stimuli, inputs.raters
    if votes is None:
        results.note(STUDY, "There are no human votes, so every comparison with people is left out.")
    else:
        unrated = stimuli.index.difference(votes.index)
        results.note(HUMAN, "Stimuli without human votes are left out, for the models too.", unrated)
        stimuli = stimuli.join(votes, how="inner")
        lone = stimuli.index[stimuli["raters"] == 1]
        results.note(HUMAN, "Stimuli with one rater are left out of the split halves.", lone)
        if raters is None or not has_pairs(raters):
            raters = None
            results.note(HUMAN, POOLED)
    if stimuli["family"].is_unique:
        results.note(STUDY, "No stimuli share a family, so intervals treat them as independent.")
    scenarios = stimuli.groupby("family")["scenario"].nunique()
    results.note(STUDY, CROSSING_FAMILIES, scenarios.index[scenarios > 1])
    bootstrap = Bootstrap.of(stimuli["family"].to_numpy(), stimuli["scenario"].to_numpy(), settings)
    return Population(HUMAN, stimuli, stimuli[[]], bootstrap, raters)


def _model(name: str, rows: pd.DataFrame, everyone: Population, results: Results) -> Population:
    answers = rows.pivot(index="stimulus", columns="seed", values="prediction").reindex(
        everyone.stimuli.index
    )
    answered = answers.notna()
    model = replace(everyone, name=name, answers=answers.loc[:, answered.any()])
    if not (model := model.where(answered.any(axis=1))):
        raise InputError(
            f"No stimulus has an answer from {name}{' and human votes' if everyone.has_humans else ''}. "
            "Check the stimulus and prediction columns."
        )
    results.metrics += _counts(model, answers.index.isin(rows["stimulus"]).sum(), (~answered).sum(axis=None))
    skipped, silent = answers.index.difference(model.stimuli.index), answers.columns[~answered.any()]
    results.note(name, "It has no answer to these stimuli, so they add nothing to its statistics.", skipped)
    results.note(name, "These seeds gave no answer at all, and are left out.", silent)
    partly = model.stimuli.index[model.votes.total < model.seeds]
    results.note(
        name, "Not all of its seeds answered these stimuli. The answers that exist are used.", partly
    )
    even = model.stimuli.index[(model.answers == 0.5).any(axis=1)]
    results.note(name, "A probability of exactly 0.5 counts as no.", even)
    if model.seeds == 1:
        results.note(
            name, "It has one seed, so kappa_mm, the spread over seeds and the quadrants are left out."
        )
    if model.has_humans and len(few := model.stimuli.index.difference(model.with_standin().stimuli.index)):
        results.note(
            name, "Stimuli with no more raters than it has seeds are left out of its stand-ins.", few
        )
    return model


def _counts(population: Population, asked: int, unanswered: int) -> list[Metric]:
    counts = {"stimuli": asked, "responses": population.votes.total.sum(), "unanswered": unanswered}
    return [Metric(population.name, name, int(count)) for name, count in counts.items()]


def _responses(population: Population, settings: Statistics) -> Results:
    """The analyses of one population that need no features."""
    results = accuracy(population, settings) + by_scenario(population, "table2")
    results += hierarchy(population, settings, "agreement") + by_panel_size(population, settings)
    results += graded(population)
    if population.has_humans:
        results += difficulty(population, settings) + pairwise(population)
    if population.name != HUMAN:
        results += by_stimulus(population, settings) + calibration(population)
        if population.has_humans:
            results += sensitivity(population, settings)
        if population.has_humans and population.seeds > 1:
            results += reported("quadrants", population, quadrants(population, settings))
    return results


def _table1(so_far: Results, populations: list[Population], trained: pd.DataFrame | None) -> Results:
    results, rows = Results(), []
    found = {(row.subject, row.metric): row[2:] for row in so_far.metrics}
    table2 = so_far.tables["table2"]
    spread = table2[table2["scenario"] == OVERALL].groupby("subject")["accuracy_sd"].last()
    for population in populations:
        name, human = population.name, population.name == HUMAN
        members = population.humans.total.mean() if human else population.seeds
        row = {"subject": name, "members": members}
        row |= {count: found[name, count][0] for count in ("stimuli", "unanswered")}
        row["distinct_members"] = nan if human else len({seed.tobytes() for seed in population.said.T})
        metrics = {"accuracy": "accuracy", "disagreement": "disagreement"}
        for column, metric in (metrics | {"kappa": "kappa_hh" if human else "kappa_mh"}).items():
            numbers = found.get((name, metric), (nan, nan, nan))
            row |= dict(zip((column, f"{column}_low", f"{column}_high"), numbers, strict=True))
        row |= {"accuracy_sd": spread[name], "train_accuracy": nan, "train_accuracy_sd": nan}
        if trained is not None and name not in (HUMAN, *REFERENCES):
            own = trained[trained["model"] == folded(name)].set_index("seed")["train_accuracy"]
            own = own.reindex(population.answers.columns)
            if own.isna().any():
                results.note(
                    name, "Training accuracy is left out: some seeds have none.", own.index[own.isna()]
                )
            else:
                row |= {"train_accuracy": own.mean(), "train_accuracy_sd": own.std()}
                results.metrics.append(Metric(name, "train_accuracy", own.mean()))
        rows.append(row)
    return results + Results({"table1": pd.DataFrame(rows)})


def _changed_outcomes(label: pd.Series, rerendered: pd.DataFrame, results: Results) -> list[str]:
    """The stimuli whose re-render ends differently from what people saw."""
    known = rerendered.reindex(columns=["stimulus", "rerender_label"]).dropna()
    differs = known["rerender_label"].to_numpy(bool) != label[known["stimulus"]].to_numpy()
    changed = sorted(set(known["stimulus"][differs]))
    if len(known):
        results.metrics.append(Metric(STUDY, "rerenders_checked", known["stimulus"].nunique()))
        results.metrics.append(Metric(STUDY, "rerenders_changed", len(changed)))
    if changed:
        results.note(
            STUDY,
            "These re-renders end differently from what people saw. Models are scored against the labels of "
            "what people saw, and the same_outcome tables leave these stimuli out.",
            changed,
        )
    return changed


def _features(populations: list[Population], features: pd.DataFrame | None, settings: Statistics) -> Results:
    """Fingerprints and attribution."""
    results = Results()
    if features is None:
        results.note(STUDY, "There are no features, so fingerprints and attribution are left out.")
        return results
    unmeasured = populations[-1].stimuli.index.difference(features.index)
    results.note(STUDY, "Stimuli without features are left out of fingerprints and attribution.", unmeasured)
    constant = [name for name in features if features[name].nunique() < 2]
    results.note(STUDY, "These features have one value or none, so their coefficients are zero.", constant)

    core = set(CORE) <= set(features)
    chosen = features[list(CORE)] if core else features
    shared = reduce(pd.Index.intersection, (each.stimuli.index for each in populations), features.index)
    if len(shared) < MIN_STIMULI_FOR_FEATURES:
        results.note(STUDY, f"Fingerprints are left out: the populations share {TOO_FEW}.")
    else:
        results.note(
            STUDY,
            f"Fingerprints use {'the core' if core else 'all'} {chosen.shape[1]} features, "
            f"on the {len(shared):,} stimuli that all populations share.",
        )
        results += fingerprints([each.on(shared) for each in populations], chosen, settings)

    models = [each.on(features.index) for each in populations[:-1]]
    few = [model.name for model in models if len(model) < MIN_STIMULI_FOR_FEATURES]
    results.note(STUDY, f"Attribution and fingerprint_similarity are left out for what has {TOO_FEW}.", few)
    models = [model for model in models if model.name not in few]
    for model in models:
        results += similarity(model, chosen, settings)
    return results + _attributions(models, features, settings)


def _attributions(models: list[Population], features: pd.DataFrame, settings: Statistics) -> Results:
    """Each model and estimator in a process of its own, since the trees are most of a study's time."""
    results, jobs = Results(), []
    for model in models:
        for estimator in dict.fromkeys(settings.estimators[: 1 if model.name in REFERENCES else None]):
            alone = settings.model_copy(update={"estimators": (estimator,)})
            jobs.append((model, features, alone))
    return sum(in_parallel(attribution, jobs, "attribution"), results)
