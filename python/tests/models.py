"""One step of each of five real models, with small random weights. scripts/benchmark-pytorch shares them."""
import os
from dataclasses import dataclass
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"

import torch  # noqa: E402
import transformers  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.optim.adamw import adamw  # noqa: E402

import copyproof  # noqa: E402

WORDS = 128
SETTINGS = dict(foreach=False, amsgrad=False, maximize=False, beta1=0.9, beta2=0.999, lr=0.01,
                weight_decay=0.01, eps=1e-8)


@dataclass
class Step:
    eager: Any
    inputs: tuple
    state: list  # Every tensor that it may write.

    def export(self):
        # Only make_fx can trace a backward pass.
        module = self.eager if isinstance(self.eager, torch.nn.Module) else self.trace()
        with torch.no_grad(), copyproof.exact_lines():
            return torch.export.export(module, self.inputs)

    def trace(self):
        with copyproof.exact_lines():
            return make_fx(self.eager, tracing_mode="fake", record_stack_traces=True)(*self.inputs)


def functionalized(program):
    return program.run_decompositions({})


class Decoder(torch.nn.Module):
    """Holds the tensors of a cache as buffers, which an export may write."""

    def __init__(self, model, keyword, cache, fields):
        super().__init__()
        self.model, self.keyword, self.cache = model, keyword, cache
        self.places = {f"{field}_{k}": (layer, field)
                       for k, layer in enumerate(cache.layers) for field in fields}
        for name, place in self.places.items():
            self.register_buffer(name, getattr(*place))

    def forward(self, token):
        held = {name: getattr(*place) for name, place in self.places.items()}
        for name, place in self.places.items():
            setattr(*place, getattr(self, name))
        try:
            return self.model(token, use_cache=True, **{self.keyword: self.cache}).logits
        finally:
            for name, place in self.places.items():
                setattr(*place, held[name])


def decode_step(model, keyword, cache, fields):
    with torch.no_grad():
        model.eval()(torch.randint(WORDS, (1, 5)), use_cache=True, **{keyword: cache})
    decoder = Decoder(model, keyword, cache, fields)
    return Step(decoder, (torch.randint(WORDS, (1, 1)),), list(decoder.buffers()))


def llama(layers=2, width=64, slots=256, cached_heads=4):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=WORDS, hidden_size=width, intermediate_size=2 * width, num_hidden_layers=layers,
        num_attention_heads=4, num_key_value_heads=cached_heads, max_position_embeddings=slots)
    return decode_step(transformers.LlamaForCausalLM(config), "past_key_values",
                       transformers.StaticCache(config, slots), ["keys", "values", "cumulative_length"])


def mamba():
    torch.manual_seed(0)
    config = transformers.MambaConfig(vocab_size=WORDS, hidden_size=64, num_hidden_layers=2)
    return decode_step(transformers.MambaForCausalLM(config), "cache_params",
                       transformers.DynamicCache(config=config), ["conv_states", "recurrent_states"])


def gpt2():
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=WORDS, n_embd=64, n_layer=2, n_head=4, use_cache=False,
                                     bos_token_id=0, eos_token_id=0, attn_implementation="eager")
    return Step(transformers.GPT2LMHeadModel(config).eval(), (torch.randint(WORDS, (2, 16)),), [])


def resnet():
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1],
                                       layer_type="basic", num_labels=10)
    model = transformers.ResNetForImageClassification(config).train()
    return model, torch.randn(4, 3, 32, 32), torch.arange(4)


def resnet_training():
    """Forward, backward and SGD."""
    model, images, labels = resnet()

    def step(weights, buffers, images, labels):
        loss = torch.func.functional_call(model, (weights, buffers), (images, labels)).loss
        gradients = torch.autograd.grad(loss, list(weights.values()))
        with torch.no_grad():
            for weight, gradient in zip(weights.values(), gradients):
                weight.sub_(gradient, alpha=0.1)
        return loss.detach()

    weights, buffers = dict(model.named_parameters()), dict(model.named_buffers())
    return Step(step, (weights, buffers, images, labels), [*weights.values(), *buffers.values()])


class AdamW(torch.nn.Module):
    def forward(self, weights, gradients, means, squares, counts):
        adamw(weights, gradients, means, squares, [], counts, **SETTINGS)


def adamw_step():
    torch.manual_seed(0)
    shapes = [(256, 64), (256,), (64, 256), (64,)]
    lists = [[torch.rand(shape) for shape in shapes] for _ in range(4)]
    lists.append([torch.tensor(3.0) for _ in shapes])
    return Step(AdamW(), tuple(lists), sum(lists, []))
