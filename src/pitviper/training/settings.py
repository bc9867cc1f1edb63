"""Training recipes."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MultipleOf

from pitviper.networks.settings import DbfNetworkSettings, NetworkSettings

Share = Annotated[float, Interval(ge=0, le=1)]
Amount = Annotated[float, Ge(0)]
Positive = Annotated[float, Gt(0)]
Count = Annotated[int, Ge(0)]
Some = Annotated[int, Ge(1)]
Kind = Literal[
    "visible video", "thermal video", "paired video", "visible stills", "thermal stills", "paired stills"
]
RATE_CUT = 0.2
MISJUDGED_JITTER = 0.5


@dataclass(frozen=True)
class SampleSettings:
    """A share is the chance that a sample has the trait."""

    mix: dict[Kind, Positive] = field(  # relative weights of filmed targets
        default_factory=lambda: {
            "visible video": 3.5,
            "thermal video": 1.2,
            "paired video": 6.0,
            "visible stills": 3.0,
            "thermal stills": 1.0,
            "paired stills": 1.3,
        }
    )
    backdrop_mix: dict[Kind, Positive] = field(  # relative weights of the scenery behind staged targets
        default_factory=lambda: {
            "visible video": 0.7,
            "thermal video": 0.7,
            "paired video": 3.0,
            "visible stills": 2.0,
            "thermal stills": 2.5,
            "paired stills": 3.0,
        }
    )
    staged: Share = 0.48  # a cut-out object moves through another picture
    cluttered: Share = 0.0  # of staged targets: the scenery is the busiest of several places, made bolder
    posed: Share = 0.3  # of staged targets: it is cut from a clip, and has another pose in each frame
    transformed: Share = 0.25  # of staged thermal targets: it had quite another shape in the first frame
    moved_surroundings: Share = 0.6  # of stills: the target is remembered in front of another part of them
    look_alikes: Share = 0.7
    occluded: Share = 0.35
    absent: Share = 0.08
    drifted: Share = 0.2  # the recent frame's box is well off the target, or on a part of it
    loose_box: Share = 0.25  # the box has a margin around the object
    sloppy: Share = 0.0  # the first box is drawn a little off the target; twice as often if it is loose
    blinded: Share = 0.25  # of pairs: one camera is dark or washed out
    camouflaged: Share = 0.3  # of staged pairs: the target barely shows in one sensor
    misalignment: Amount = 0.04  # deviation of the thermal image's shift, in target sizes
    scale_jitter: Amount = 0.18  # deviation of the log of the target's size in the test crop
    misjudged: Share = 0.0  # that deviation is MISJUDGED_JITTER, as after a drift or a loss
    near_centre: Share = 0.4  # the target is in the middle half of the test crop
    as_filmed: bool = (
        False  # no warps, camera flaws or error in the recent box: only brightness and mirroring
    )
    max_gap_frames: Count = 200


@dataclass(frozen=True)
class Recipe:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    samples: SampleSettings = field(default_factory=SampleSettings)
    model: Literal["transformer", "transformer-paper", "fast"] | None = None  # what the weights track with
    steps: Some = 38_000
    seed: Count = 0
    thermal_per_batch: Count = 8
    visible_per_batch: Count = 3
    pairs_per_batch: Count = 5
    first_alone: Share = 0.0  # of batches: the first frame stands for the recent one too, as in `hybrid`
    search_px: Annotated[int, Ge(32), MultipleOf(16)] = (
        128  # smaller than in tracking, for speed; the target is as large in both
    )
    full_size_every: Some = 5  # steps between batches with the search crop that tracking uses
    learning_rate: Positive = 1.2e-3
    muon: bool = True  # orthogonalised updates for weight matrices; otherwise AdamW throughout
    backbone_rate_factor: Amount = 0.5
    frozen_statistics: bool = False  # of the backbone's batch normalisation
    weight_decay: Amount = 0.05
    warm_up_steps: Count = 300
    decay_share: Share = 0.7  # the rate falls linearly to zero over this last share of the steps
    rate_cuts: tuple[Share, ...] = ()  # it is multiplied by RATE_CUT at these shares of the steps
    score_weight: Amount = 1.0
    box_weight: Amount = 2.0
    matching_weight: Amount = 0.2
    hold_out: tuple[str, ...] = (  # names of the clips that validate; they share no scene with the rest
        *("halmstad-airplane_04[35]", "halmstad-drone_1[45]?"),
        *("vot-2014-bicycle", "vot-traffic", "otb-crossing", "otb-surfer", "course-bseq1"),
    )

    def rate(self, step: int) -> float:
        done, warmth = step / self.steps, (step + 1) / (self.warm_up_steps + 1)
        decay = (1 - done) / self.decay_share if self.decay_share else 1
        return self.learning_rate * min(1, warmth, decay) * RATE_CUT ** sum(done >= c for c in self.rate_cuts)


@dataclass(frozen=True)
class DbfRecipe:
    """DBF section IV-A: 60 epochs on visible data, then 30 on thermal. Here an epoch is 1,000 steps."""

    network: DbfNetworkSettings = field(default_factory=DbfNetworkSettings)
    model: Literal["dbf", "dbf-paper"] = "dbf"
    steps: Some = 90_000
    seed: Count = 0
    visible_share: Share = 60 / 90  # of the steps
    frames_per_batch: Some = 8
    positives_per_frame: Some = 4
    negatives_per_frame: Some = 12
    learning_rate: Positive = 1e-2  # falls exponentially to the next over the visible steps
    last_visible_rate: Positive = 1e-5
    thermal_rate: Positive = 1e-3
    weight_decay: Amount = 1e-5
    hold_out: tuple[str, ...] = ()

    @property
    def visible_steps(self) -> int:
        return round(self.steps * self.visible_share)

    @property
    def thermal_steps(self) -> int:
        return self.steps - self.visible_steps

    def rate(self, step: int) -> float:
        if step >= self.visible_steps:
            return self.thermal_rate
        fall = self.last_visible_rate / self.learning_rate
        return float(self.learning_rate * fall ** (step / self.visible_steps))


AnyRecipe = Recipe | DbfRecipe
