"""Named recipes."""

from dataclasses import replace
from pathlib import Path

from pitviper.errors import InputError
from pitviper.networks.settings import NetworkSettings
from pitviper.runtime.weights import WeightRecord
from pitviper.training.settings import AnyRecipe, DbfRecipe, Recipe, SampleSettings

PAPER_BATCH, PAPER_EPOCHS, PAPER_EPOCH_SAMPLES = 36, 300, 40_000

PAPER_SAMPLES = SampleSettings(
    staged=0,
    moved_surroundings=0,
    look_alikes=0,
    occluded=0,
    absent=0,
    drifted=0,
    loose_box=0,
    blinded=0,
    misalignment=0,
    near_centre=0,
    scale_jitter=0.35,
    as_filmed=True,
)
TRANSFORMER_R50 = Recipe(
    network=NetworkSettings(
        backbone="resnet50.a1_in1k",
        frozen_layers=("conv1", "bn1", "layer1", "layer2"),
        target_px=288 / 5,
        memory_px=288,
        search_px=288,
        normalise_contrast=False,
        width=256,
        heads=8,
        feed_forward=2048,
        encoder_layers=6,
        decoder_layers=6,
        decoder_self_attention=True,
        dropout=0.1,
        pre_norm=False,
        joint_encoder=True,
        reduction_kernel=3,
        fine_width=0,
        box_layers=4,
        score_logits=False,
    ),
    samples=PAPER_SAMPLES,
    model="transformer-paper",
    steps=PAPER_EPOCHS * PAPER_EPOCH_SAMPLES // PAPER_BATCH,
    thermal_per_batch=0,
    visible_per_batch=0,
    pairs_per_batch=PAPER_BATCH,
    search_px=288,
    learning_rate=1e-4,
    muon=False,
    backbone_rate_factor=0.2,
    frozen_statistics=True,
    weight_decay=1e-4,
    warm_up_steps=0,
    decay_share=0,
    rate_cuts=(150 / PAPER_EPOCHS, 250 / PAPER_EPOCHS),
    score_weight=100,
    box_weight=1,
    hold_out=(),
)

PRESETS: dict[str, AnyRecipe] = {
    "transformer": Recipe(),
    "second-stage": Recipe(
        samples=SampleSettings(
            staged=0.55,
            cluttered=0.55,
            sloppy=0.4,
            loose_box=0.3,
            occluded=0.42,
            absent=0.1,
            misjudged=0.15,
            scale_jitter=0.16,
        ),
        steps=36_000,
        seed=1,
        first_alone=0.8,
        learning_rate=1e-3,
        decay_share=0.85,
    ),
    "fine-tune": Recipe(
        samples=SampleSettings(staged=0.2, loose_box=0.1),
        steps=3000,
        learning_rate=4e-4,
        warm_up_steps=50,
        hold_out=(),
    ),
    "transformer-r50": TRANSFORMER_R50,
    "dbf-vggm": DbfRecipe(),
}


def find_recipe(preset: str | None, init: Path | None = None) -> AnyRecipe:
    """The named recipe, with the network of the weights that it starts from."""
    record = WeightRecord.read(init) if init else None
    if preset is None:
        suited = {"transformer-paper": "transformer-r50", "dbf": "dbf-vggm", "dbf-paper": "dbf-vggm"}
        preset = suited.get(record.model or "", "fine-tune") if record else "transformer"
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    recipe = PRESETS[preset]
    if record is None:
        if preset == "fine-tune":
            raise InputError("the fine-tune preset needs weights to start from; add --init shipped")
        return recipe
    if type(record.network) is not type(recipe.network):
        raise InputError(f"{init}: holds another kind of network than the {preset} preset trains")
    return replace(recipe, network=record.network)  # type: ignore[arg-type]
