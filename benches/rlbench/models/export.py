"""Exports one model to the folder of its name: `python -m rlbench.models.export FOLDER`."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnxruntime
import timm
import torch
import transformers
from torch_mlir import fx

Network = tuple[Any, tuple[Any, ...]]
"""A module, and the inputs to time it on."""

TOKENS = 128
VOCABULARY = 4096
"""Of the language models that have random weights. A small one keeps their files small."""


def image_model(name: str, **options: Any) -> Network:
    model = timm.create_model(name, **options)
    if not options.get("pretrained"):
        # With the statistics that a batch norm starts with, the activations would shrink layer by layer.
        torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], model)
    return model, (torch.randn(1, 3, 224, 224),)


class Positional(torch.nn.Module):  # type: ignore[misc]
    """A model of `transformers` as a function from its named inputs, in order, to its first output."""

    def __init__(self, model: Any, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Any) -> Any:
        return self.model(**dict(zip(self.names, inputs)))[0]


def pretrained(name: str) -> Any:
    return transformers.AutoModel.from_pretrained(name, attn_implementation="eager")


def sentences(count: int) -> tuple[Any, Any]:
    """Tokens, and a mask that leaves out the last few."""
    is_word = (torch.arange(TOKENS) < 100).long()
    return torch.randint(1000, 30000, (count, TOKENS)), is_word.repeat(count, 1)


def minilm(count: int) -> Network:
    model = pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return Positional(model, "input_ids", "attention_mask"), sentences(count)


def whisper_encoder() -> Network:
    return Positional(pretrained("openai/whisper-tiny").encoder, "input_features"), (
        torch.randn(1, 80, 3000),
    )


def decoder(kind: str, **sizes: int) -> Network:
    """A language model with random weights, on a whole prompt."""
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, vocab_size=VOCABULARY, use_cache=False, **ends, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    prompt = torch.randint(VOCABULARY, (1, TOKENS))
    return Positional(model, "input_ids", "attention_mask"), (prompt, torch.ones_like(prompt))


# A residual branch whose scale starts at or near zero would hide any error in it.
NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet18": lambda: image_model("resnet18.a1_in1k", pretrained=True),
    "mobilenetv2": lambda: image_model("mobilenetv2_100"),
    "minilm": lambda: minilm(1),
    # PyTorch takes a size of 1 for a constant.
    "minilm_dynamic": lambda: minilm(2),
    "whisper_encoder": whisper_encoder,
    "regnety": lambda: image_model("regnety_008", zero_init_last=False),
    "efficientnet": lambda: image_model("efficientnet_b0"),
    "densenet": lambda: image_model("densenet121"),
    "convnext": lambda: image_model("convnext_femto", ls_init_value=0.5),
    "deit": lambda: image_model("deit_tiny_patch16_224"),
    "gpt2": lambda: decoder("gpt2", n_layer=4, n_embd=448, n_head=7),
    "llama": lambda: decoder(
        "llama",
        num_hidden_layers=4,
        hidden_size=512,
        intermediate_size=1376,
        num_attention_heads=8,
        num_key_value_heads=2,
    ),
}


def convert_onnx(folder: Path, *flags: str) -> None:
    tools = Path(sys.executable).parent
    passes = [
        "--torch-onnx-to-torch-backend-pipeline",
        "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        imported = Path(scratch, "imported.mlir")
        files: list[str | Path] = [folder / "model.onnx", "-o", imported, "--temp-dir", scratch]
        subprocess.run([tools / "torch-mlir-import-onnx", *files, *flags], check=True)
        subprocess.run([tools / "torch-mlir-opt", imported, *passes, "-o", folder / "model.mlir"], check=True)


def export_network(folder: Path) -> tuple[Any, tuple[Any, ...]]:
    """Gives PyTorch's result, and the inputs."""
    model, inputs = NETWORKS[folder.name]()
    model.eval().requires_grad_(False)
    for part in model.modules():
        # torch-mlir looks for every buffer in the state dict.
        part._non_persistent_buffers_set.clear()
    is_dynamic = folder.name.endswith("_dynamic")
    sizes = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("tokens", max=512)}
    program = torch.export.export(
        model, inputs, dynamic_shapes=((sizes,) * len(inputs),) if is_dynamic else None
    )
    torch.onnx.export(program, f=folder / "model.onnx", external_data=False, verbose=False)
    if is_dynamic:
        # torch-mlir's importer for PyTorch gets the types of these dynamic sizes wrong.
        convert_onnx(folder)
    else:
        with (folder / "model.mlir").open("w") as file:
            fx.export_and_import(program, output_type="linalg-on-tensors").operation.print(file=file)
    return model(*inputs).contiguous().numpy(), inputs


def export_quantized(folder: Path) -> tuple[Any, tuple[Any, ...]]:
    """It is published as ONNX, so the expected result is ONNX Runtime's."""
    published = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    shutil.copyfile(published, folder / "model.onnx")
    convert_onnx(folder, "--opset-version=17")
    tokens, mask = sentences(1)
    inputs, session = (tokens, mask, torch.zeros_like(tokens)), onnxruntime.InferenceSession(published)
    feed = {declared.name: given.numpy() for declared, given in zip(session.get_inputs(), inputs)}
    return session.run(None, feed)[0], inputs


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    expected, inputs = (export_quantized if folder.name == "minilm_int8" else export_network)(folder)
    for position, tensor in enumerate(inputs):
        np.save(folder / f"input_{position}.npy", tensor.numpy())
    np.save(folder / "expected.npy", expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
