import torch


def replace_layer(module: torch.nn.Module) -> str | None:
    return None
