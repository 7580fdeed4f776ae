"""The weights of both networks in one file."""

import pickle
from pathlib import Path

import torch
from torch import nn

from facevote.errors import FacevoteError
from training.networks import untrained

SHIPPED = Path(__file__).with_name("checkpoint.pt")


def load(path: Path) -> nn.ModuleDict:
    networks = untrained()
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            for name, network in networks.items():
                network.load_state_dict(state[name])
        except (pickle.UnpicklingError, EOFError, OSError, LookupError, RuntimeError) as error:
            raise FacevoteError(f"{path} is not a checkpoint: name one that training.train wrote") from error
    return networks


def save(networks: nn.ModuleDict, path: Path) -> None:
    partial = path.with_name(f"{path.name}.partial")
    torch.save({name: network.state_dict() for name, network in networks.items()}, partial)
    partial.replace(path)
