"""A TraX server, which is how the VOT toolkit runs a tracker."""

from collections.abc import Sequence
from pathlib import Path

import trax

from pitviper.errors import InputError, one_line
from pitviper.media.stills import read_image
from pitviper.tracker import Tracker


def serve(tracker: Tracker, channels: Sequence[str]) -> None:
    """Answer the toolkit until it quits. `channels` are "color", "ir" or both."""
    server = trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], list(channels), tracker_name="pitviper")
    try:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            frames = {channel: read_image(Path(image.path())) for channel, image in request.image.items()}
            thermal, visible = frames.get("ir"), frames.get("color")
            if request.type == trax.TraxStatus.INITIALIZE:
                result = tracker.init(request.objects[0][0].bounds(), thermal=thermal, visible=visible)
            else:
                result = tracker.update(thermal=thermal, visible=visible)
            server.status([(trax.Rectangle.create(*result.box), {"confidence": str(result.confidence)})])
    except (InputError, OSError) as error:
        server.quit(one_line(error))
        raise
    except trax.TraxException:
        raise InputError(
            "the VOT toolkit broke off; this command is for it to start, from trackers.ini"
        ) from None
    server.quit()
