"""The sizes of the RGB-T transformer."""

from dataclasses import dataclass

TOKEN_STRIDE_PX = 16
FINE_STRIDE_PX = 8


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
    dropout: float = 0.0
    pre_norm: bool = True
    joint_encoder: bool = False  # memory tokens attend too, which takes a second pass for the boxes
    reduction_kernel: int = 1
    fine_width: int = 48  # channels of the stride-8 matching branch and heads; 0 for none
    box_layers: int = 2
    score_logits: bool = True  # scores pass through a sigmoid and train with the focal loss, not the hinge

    @property
    def score_stride_px(self) -> int:
        return FINE_STRIDE_PX if self.fine_width else TOKEN_STRIDE_PX
