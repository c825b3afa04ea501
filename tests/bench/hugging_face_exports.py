"""Exports models from Hugging Face with PyTorch's exporter, once."""

from pathlib import Path

import torch
import transformers


class Classifier(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForImageClassification.from_pretrained(name)

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values).logits


class Decoder(torch.nn.Module):
    """Takes and gives the cache as keys and values by turns."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name)

    def forward(self, input_ids: torch.Tensor, past: list[torch.Tensor]) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids, past_key_values=cache, use_cache=True).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]


def path_for(name: str, folder: Path) -> Path:
    return folder / f"{name.partition('/')[2]}.onnx"


def export_classifier(name: str, folder: Path) -> Path:
    """The weights lie in the file itself."""
    path = path_for(name, folder)
    if not path.exists():
        torch.onnx.export(
            Classifier(name).eval(),
            (torch.zeros(2, 3, 224, 224),),
            path,
            dynamic_shapes=({0: "batch"},),
            external_data=False,
        )
    return path


def export_language_model(name: str, folder: Path) -> Path:
    """The weights are external data."""
    path = path_for(name, folder)
    if not path.exists():
        decoder = Decoder(name).eval()
        config = decoder.model.config
        past = [
            torch.zeros(1, config.n_head, 4, config.n_embd // config.n_head)
            for _ in range(2 * config.n_layer)
        ]
        torch.onnx.export(
            decoder,
            (torch.zeros(1, 3, dtype=torch.int64), past),
            path,
            dynamic_shapes=({1: "length"}, [{2: "past"}] * len(past)),
            external_data=True,
        )
    return path
