"""The sizes of both papers' networks."""

from dataclasses import dataclass, field

from pitviper.errors import InputError

TOKEN_STRIDE_PX = 16
FINE_STRIDE_PX = 8
VGG_M = "vgg-m"
GRID = 3  # cells across a DBF candidate's features
CROP_OVER_TARGET = 1.3  # a DBF candidate is seen with this much of its surroundings


@dataclass(frozen=True)
class NetworkSettings:
    """Defaults are the shipped small model's."""

    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # a timm name
    frozen_layers: tuple[str, ...] = ("conv_stem", "bn1", "blocks.0")
    target_px: float = 40.0  # the target's size in every crop
    memory_px: int = 80
    search_px: int = 160
    normalise_contrast: bool = True  # per crop; otherwise ImageNet's mean and deviation
    width: int = 96
    heads: int = 3
    feed_forward: int = 192
    encoder_layers: int = 2
    decoder_layers: int = 1
    decoder_self_attention: bool = False  # over the one query, so no more than a linear layer
    dropout: float = 0.0
    pre_norm: bool = True
    joint_encoder: bool = False  # memory tokens attend too, which takes a second pass for the boxes
    reduction_kernel: int = 1
    fine_width: int = 48  # channels of the stride-8 matching branch and heads; 0 for none
    box_layers: int = 2
    score_logits: bool = True  # scores pass through a sigmoid and train with the focal loss, not the hinge

    def __post_init__(self) -> None:
        if min(self.memory_px, self.search_px) < 32 or self.memory_px % 16 or self.search_px % 16:
            raise InputError("memory_px and search_px must be multiples of 16, from 32 up")
        if min(self.width, self.heads, self.target_px) <= 0 or self.width % 4 or self.width % self.heads:
            raise InputError(
                "width, heads and target_px must be positive, and width a multiple of 4 and of heads"
            )

    @property
    def score_stride_px(self) -> int:
        return FINE_STRIDE_PX if self.fine_width else TOKEN_STRIDE_PX


@dataclass(frozen=True)
class ForegroundSettings:
    """DBF's classifier and its online learning. Defaults are the paper's."""

    width: int = 512
    local_norm: bool = True
    dropout: float = 0.5
    first_steps: int = 50
    first_rate: float = 5e-4
    steps: int = 15  # for each update
    rate: float = 1e-3
    batch_positives: int = 32
    batch_negatives: int = 96  # the hardest of `mined_from`
    mined_from: int = 1024


@dataclass(frozen=True)
class DbfNetworkSettings:
    extractor: str = VGG_M
    foreground: ForegroundSettings = field(default_factory=ForegroundSettings)
