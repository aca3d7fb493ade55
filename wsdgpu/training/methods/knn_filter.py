"""Kübler and Zhekova (2009): Lesk labels the pools, a filter keeps some of that, and a learner is fitted to it."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.cross_validation import describe_cross_validation, validate_linear
from wsdgpu.learners.neighbor_member import BatchWithSymbols
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.filters import NO_SENSE, Proposals, fit_linear, keep
from wsdgpu.training.groups import Group, linear_batch, symbol_rows
from wsdgpu.training.method import Fitted, Method
from wsdgpu.training.methods.knn import fit_memory


class AnnotatedRows(NamedTuple):
    """The features that `settings.filter_learner` needs, and the annotator's labels for the pools."""

    rows: SymbolRows | BatchWithSymbols
    proposals: Proposals


class FilteredAnnotations(Method):
    """The learner is `settings.filter_learner`, which is nearest neighbors in the paper."""

    uses_pool = True
    uses_lesk = True

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> AnnotatedRows:
        assert group.proposals is not None, "the annotator runs first"
        if settings.filter_learner == "knn":
            return AnnotatedRows(symbol_rows(pipeline, group, watch), group.proposals)
        batch = linear_batch(pipeline, group, settings, watch)
        assert isinstance(batch, BatchWithSymbols), "a group with proposals gets the symbolic features too"
        return AnnotatedRows(batch, group.proposals)

    def fit(self, features: AnnotatedRows, words: list[Word], settings: Settings) -> Fitted:
        rows, proposals = features
        symbols = rows if isinstance(rows, SymbolRows) else rows.symbols
        added = keep(symbols, proposals, settings)
        if isinstance(rows, SymbolRows):
            fitted = fit_memory(rows, added, settings)
        else:
            experts = fit_linear(settings.filter_learner, rows, added, settings)
            validation, _ = validate_linear(settings.filter_learner, rows, settings)
            fitted = Fitted(experts, validation, [{} for _ in words], added)
        annotated = symbols.pool[proposals.sense != NO_SENSE]
        for name, counted_rows in (("annotated", annotated), ("added", added.row)):
            counts = np.bincount(symbols.word[counted_rows], minlength=len(words))
            for report, count in zip(fitted.reports, counts.tolist(), strict=True):
                report[name] = count
        return fitted

    def rows(self, features: AnnotatedRows) -> Batch | SymbolRows:
        return features.rows

    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        return describe_cross_validation(settings.filter_learner, has_added=has_added)


METHOD = FilteredAnnotations()
