"""Follow an object in a camera's frames as they come.

python examples/live_loop.py y16:0 300,240,40,40     a FLIR Boson; or camera:0, rtsp://... or a video file
"""

import sys

import pitviper
from pitviper.media.pairing import Footage

source, box = sys.argv[1], [float(value) for value in sys.argv[2].split(",")]
tracker = pitviper.Tracker()
for moment in Footage.open(thermal=source).moments():
    if moment.number == 0:
        result = tracker.init(box, **moment.frames(), timestamp=moment.time_s)
    else:
        result = tracker.update(**moment.frames(), timestamp=moment.time_s)
    print(moment.number, result.state, *(round(value) for value in result.box))
