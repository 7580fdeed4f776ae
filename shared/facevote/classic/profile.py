"""The paper's stages, and the rules by which the shared pipeline runs them as written."""

import functools
from pathlib import Path

from facevote.classic.decisions import DECISIONS, Decision
from facevote.classic.model import MODEL_FILE, SHIPPED, SKIN_FILE, Model
from facevote.classic.templates import SMALL_WIDTH_PX, Templates
from facevote.classic.verifier import MIN_SCORE, ClassicVerifier
from facevote.errors import ConfigError
from facevote.skin.table import SkinTable
from facevote.vision.profile import Rules

# The maps only choose the candidates, and the verifier alone decides. The paper has no shape cue.
RULES = Rules(
    smallest_face_px=44,
    seed_floor=0.1,
    skin_floor=0.0,
    shape_floor=1.0,
    min_score=MIN_SCORE,
    prior=0.0,
    template_bias=0.0,
    template_peak=0.0,
    template_mass=0.0,
    verifier=1.0,
    skin=0.0,
    skin_even=0.0,
    shape=0.0,
    sure_strength=0.0,
)


class ClassicProfile:
    """`decision` is how the verifier's scores are combined, and `models` a folder that `training.fit_classic` wrote.

    No template is matched wider than `template_px`. At 130 all have the paper's sizes, which takes five times as long.
    """

    rules = RULES

    def __init__(
        self, decision: Decision = "knn", *, template_px: int = SMALL_WIDTH_PX, models: Path = SHIPPED
    ) -> None:
        if decision not in DECISIONS:
            raise ConfigError(f"there is no decision {decision!r}; choose from {', '.join(DECISIONS)}")
        if not template_px >= 8:
            raise ConfigError(f"a template {template_px} px wide cannot show a face; give 8 to 130")
        self._decision, self._template_px, self._models = decision, template_px, Path(models)

    @functools.cached_property
    def skin_table(self) -> SkinTable:
        return SkinTable.load(self._models / SKIN_FILE)

    @functools.cached_property
    def template(self) -> Templates:
        model = Model.load(self._models / MODEL_FILE)
        return Templates(model.average_face, model.edges, self.rules.seed_floor, self._template_px)

    @functools.cached_property
    def verifier(self) -> ClassicVerifier:
        return ClassicVerifier(Model.load(self._models / MODEL_FILE), self._decision)
