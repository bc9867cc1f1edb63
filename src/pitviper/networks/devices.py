"""Where PyTorch computes."""

import re

import torch

from pitviper.errors import InputError


def find_device(name: str) -> torch.device:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}")
    device, count = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and (device.index or 0) >= count:
        raise InputError(f"device {name!r} was asked for, but PyTorch finds {count or 'no'} CUDA GPUs here")
    return device
