"""Cut the labelled objects out of visible stills and clips with SAM 2, for `pitviper train` to stage.

    pip install transformers
    python scripts/cut_out.py data/train data/made

That writes data/made/cut-outs. The outlines are model-labelled.
Run it again to go on after a stop; several runs at once share the work.
"""

import argparse
import random
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import Sam2Config, Sam2Model

from pitviper.box import Box, has_area, overlap
from pitviper.datasets.coco import find_annotations, read_stills
from pitviper.datasets.layouts import training_sequences
from pitviper.media.crop import crop
from pitviper.media.frames import Image, to_rgb
from pitviper.media.sources import open_source
from pitviper.media.stills import read_image
from pitviper.networks.backbone import imagenet_normalised
from pitviper.training.settings import Recipe
from pitviper.training.sprites import CUT_OUTS

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE_PX, CONTEXT = 192, 1.3  # of the crop that SAM sees; its own 1024 px would take thirty times as long
MIN_TARGET_PX, MIN_QUALITY, MIN_OVERLAP = 24, 0.75, 0.7
POSES = 40  # of each object in a clip
STAY_PUT = {"bottle", "chair", "diningtable", "pottedplant", "sofa", "tvmonitor"}
Sightings = Iterator[tuple[Image, Box]]


def objects(root: Path) -> Iterator[tuple[Path, Sightings]]:
    """Each object's folder, and the pictures of it."""
    for file in find_annotations(root):
        for still in read_stills(file):
            for number, thing in enumerate(still.things if still.files.keys() == {"visible"} else []):
                if not thing.outlines and thing.category not in STAY_PUT:
                    picture = still.files["visible"]
                    name = f"{file.parent.name}-{picture.stem}-{number}"
                    yield Path(thing.category or "other", name), in_still(picture, thing.box)
    for number, clip in enumerate(training_sequences(root)):
        if "visible" in clip.footage and not any(fnmatch(clip.name, each) for each in Recipe().hold_out):
            boxes = clip.box_per_frame()
            width, height = np.median(boxes[has_area(boxes), 2:], 0)
            category = "person" if height > 1.6 * width else "other"
            yield Path(category, f"{clip.name}-{number}"), in_clip(clip.footage["visible"], boxes)


def in_still(picture: Path, box: Box) -> Sightings:
    yield read_image(picture), box


def in_clip(footage: Path, boxes: np.ndarray) -> Sightings:
    seen = np.flatnonzero(has_area(boxes))
    wanted = set(seen[:: max(3, len(seen) // POSES)])
    for number, frame in enumerate(open_source(footage)):
        if number in wanted:
            yield frame, Box(*boxes[number])


def load_model() -> Sam2Model:
    config = Sam2Config.from_pretrained(MODEL)
    config.vision_config.backbone_feature_sizes = [[SIDE_PX // stride] * 2 for stride in (4, 8, 16)]
    config.prompt_encoder_config.image_size = SIDE_PX
    return Sam2Model.from_pretrained(MODEL, config=config).eval()


def cut_out(model: Sam2Model, frame: Image, box: Box) -> Image | None:
    """BGRA, or None where the outline is doubtful or does not fill the box."""
    side = CONTEXT * max(box[2:])
    picture = to_rgb(crop(frame, Box.around(*box.centre, side, side), SIDE_PX))
    own = Box.around(SIDE_PX / 2, SIDE_PX / 2, box.w * SIDE_PX / side, box.h * SIDE_PX / side)
    with torch.inference_mode(), torch.autocast("cpu"):
        found = model(
            pixel_values=imagenet_normalised(torch.from_numpy(picture)).permute(2, 0, 1)[None],
            input_boxes=torch.tensor([[[own.x, own.y, own.x + own.w, own.y + own.h]]], dtype=torch.float32),
            multimask_output=False,
        )
    mask = (cv2.resize(found.pred_masks[0, 0, 0].float().numpy(), (SIDE_PX,) * 2) > 0).astype(np.uint8)
    if found.iou_scores.item() < MIN_QUALITY or overlap(Box(*cv2.boundingRect(mask)), own) < MIN_OVERLAP:
        return None
    whole = np.dstack([picture[..., ::-1], mask * 255])
    return cv2.resize(whole, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model, work = load_model(), list(objects(arguments.data))
    random.shuffle(work)
    for name, sightings in work:
        folder = arguments.out / CUT_OUTS / name
        if not (done := folder / ".done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for number, (frame, box) in enumerate(sightings):
                if box.size >= MIN_TARGET_PX and (cut := cut_out(model, frame, box)) is not None:
                    cv2.imwrite(str(folder / f"{number:03}.png"), cut)
            done.touch()


if __name__ == "__main__":
    main()
