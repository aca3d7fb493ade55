"""Memory-based learning on the labeled examples, as in Kübler and Zhekova (2009)."""

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.learners.cross_validation import describe_cross_validation, validate_neighbors
from wsdgpu.learners.neighbors import Answers, SymbolRows
from wsdgpu.learners.neighbors_selection import choices_of, fit_neighbors
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import Group, symbol_rows
from wsdgpu.training.method import NOTHING_ADDED, Fitted, Method


class NearestNeighbors(Method):
    """Each word selects its own features and k."""

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> SymbolRows:
        return symbol_rows(pipeline, group, watch)

    def fit(self, features: SymbolRows, words: list[Word], settings: Settings) -> Fitted:
        return fit_memory(features, NOTHING_ADDED, settings)

    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        return describe_cross_validation("knn", has_added=has_added)


def fit_memory(rows: SymbolRows, added: Answers, settings: Settings) -> Fitted:
    """Store the labeled rows and some added ones. The reports name each word's k and selected features."""
    experts = fit_neighbors(rows, rows.with_added(added), settings)
    return Fitted(experts, validate_neighbors(rows, experts.neighbors), choices_of(experts), added)


METHOD = NearestNeighbors()
