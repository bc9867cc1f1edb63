"""Training recipes."""

from dataclasses import dataclass, field

from pitviper.networks.settings import NetworkSettings


@dataclass(frozen=True)
class SampleSettings:
    """Plain numbers are the chance that a sample has the trait."""

    mix: dict[str, float] = field(  # relative weights of filmed targets
        default_factory=lambda: {
            "visible video": 3.5,
            "thermal video": 1.2,
            "paired video": 6.0,
            "visible stills": 3.0,
            "thermal stills": 1.0,
            "paired stills": 1.3,
        }
    )
    backdrop_mix: dict[str, float] = field(  # relative weights of the scenery behind staged targets
        default_factory=lambda: {
            "visible video": 0.7,
            "thermal video": 0.7,
            "paired video": 3.0,
            "visible stills": 2.0,
            "thermal stills": 2.5,
            "paired stills": 3.0,
        }
    )
    staged: float = 0.48  # a cut-out object moves through another picture
    transformed: float = 0.25  # of staged thermal targets: it had quite another shape in the first frame
    moved_surroundings: float = 0.6  # of stills: the target is remembered in front of another part of them
    look_alikes: float = 0.7
    occluded: float = 0.35
    absent: float = 0.08
    drifted: float = 0.2  # the recent frame's box is well off the target, or on a part of it
    loose_box: float = 0.25  # the box has a margin around the object
    blinded: float = 0.25  # of pairs: one camera is dark or washed out
    camouflaged: float = 0.3  # of staged pairs: the target barely shows in one sensor
    misalignment: float = 0.04  # deviation of the thermal image's shift, in target sizes
    scale_jitter: float = 0.18  # deviation of the log of the target's size in the test crop
    max_gap_frames: int = 200


@dataclass(frozen=True)
class Recipe:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    samples: SampleSettings = field(default_factory=SampleSettings)
    steps: int = 38_000
    seed: int = 0
    thermal_per_batch: int = 8
    visible_per_batch: int = 3
    pairs_per_batch: int = 5
    search_px: int = 128  # smaller than in tracking, for speed; the target is as large in both
    full_size_every: int = 5  # steps between batches with the search crop that tracking uses
    learning_rate: float = 1.2e-3
    muon: bool = True  # orthogonalised updates for weight matrices; otherwise AdamW throughout
    backbone_rate_factor: float = 0.5
    weight_decay: float = 0.05
    warm_up_steps: int = 300
    decay_share: float = 0.7  # the rate falls linearly to zero over this last share of the steps
    score_weight: float = 1.0
    box_weight: float = 2.0
    matching_weight: float = 0.2
    hold_out: tuple[str, ...] = (  # names of the clips that validate; they share no scene with the rest
        *("halmstad-airplane_04[35]", "halmstad-drone_1[45]?"),
        *("vot-2014-bicycle", "vot-traffic", "otb-crossing", "otb-surfer", "course-bseq1"),
    )
