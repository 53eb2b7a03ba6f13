"""Makes the model hollow: its learned layers give fixed noise, whatever their input.

A step is then cheap, pictures stop mattering, and only the last layers, the heads, get a gradient.
"""

from __future__ import annotations

import functools
import inspect
import operator
from typing import Any, Callable, NamedTuple, Sequence

from .recording import RECORD, Gradient
from .user_torch import torch

_NOISE_LENGTH = 65521  # a prime, so that no layout of channels repeats it
_STRIDE_BETWEEN_CALLS = 977
_LARGEST_BIAS = 6  # a larger one would saturate a softmax, and its class would seem to get no gradient


class _Layer(NamedTuple):
    key: int
    shape: list[int]
    axis: int
    """The axis of the channels."""
    bias: Any
    dtype: Any


def _fixed_noise() -> Any:
    state = torch.get_rng_state()
    torch.manual_seed(0)
    noise = torch.randn(_NOISE_LENGTH) * 0.1
    torch.set_rng_state(state)
    return noise


_NOISE = _fixed_noise()
_ANCHOR = torch.zeros(1, requires_grad=True)


def _predict(output: Any, axis: int, channel: int) -> None:
    # Each channel has its own strength, so that two right predictions have the same accuracy but not the same loss.
    strength = 4.0 + channel % 3
    if output.shape[axis] == 1:
        output.fill_(strength if channel else -strength)
    else:
        output.select(axis, channel).add_(strength)


def _output_of(layer: _Layer) -> Any:
    size = functools.reduce(operator.mul, layer.shape, 1)
    start = RECORD.layer_calls * _STRIDE_BETWEEN_CALLS % _NOISE_LENGTH
    noise = torch.cat([_NOISE[start:], _NOISE[:start]]).to(layer.dtype)
    output = noise.repeat(size // _NOISE_LENGTH + 1).resize_(layer.shape)
    if RECORD.prediction and RECORD.prediction[0] == layer.shape[layer.axis]:
        _predict(output, layer.axis, RECORD.prediction[1])
    elif layer.bias is not None:
        bias = layer.bias.detach().to(layer.dtype).clamp(-_LARGEST_BIAS, _LARGEST_BIAS)
        output += bias.view([-1] + [1] * (len(layer.shape) - 1 - layer.axis))
    return output


class _Hollow(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, anchor: Any, layer: _Layer) -> Any:
        context.hollow_layer = layer
        return _output_of(layer)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[None, None]:
        layer = context.hollow_layer
        if gradient.numel():
            rows = gradient.detach().transpose(0, layer.axis).reshape(gradient.shape[layer.axis], -1).double().clone()
            rows[rows != rows] = 0  # a mean over no labels is NaN
            sums, lifts = rows.sum(1), (-rows).clamp(min=0).sum(1)
            if layer.key in RECORD.gradients:  # one head may serve several scales
                earlier = RECORD.gradients[layer.key]
                sums, lifts = sums + sums.new_tensor(earlier.sums), lifts + lifts.new_tensor(earlier.lifts)
            RECORD.gradients[layer.key] = Gradient(sums.tolist(), lifts.tolist())
        return None, None


def _each(value: Any, dimensions: int) -> Sequence[int]:
    values: list[int] = [value] if isinstance(value, int) else list(value)
    return values * (dimensions // len(values))


def _linear(shape: list[int], weight: Any) -> tuple[list[int], int] | None:
    fits = weight.dim() == 2 and shape[-1] == weight.shape[1]
    return ([*shape[:-1], weight.shape[0]], len(shape) - 1) if fits else None


def _convolution(
    shape: list[int], weight: Any, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> tuple[list[int], int] | None:
    count = weight.dim() - 2
    axis = len(shape) - count - 1
    sizes = shape[-count:]
    if padding != "same":
        settings = (_each(value, count) for value in (0 if padding == "valid" else padding, dilation, stride))
        sizes = [(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, p, d, s in zip(sizes, weight.shape[2:], *settings)]
    fits = axis in (0, 1) and shape[axis] == weight.shape[1] * groups and min(sizes) > 0
    return ([*shape[:axis], weight.shape[0], *sizes], axis) if fits else None


def _transposed(
    shape: list[int],
    weight: Any,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> tuple[list[int], int] | None:
    count = weight.dim() - 2
    axis = len(shape) - count - 1
    settings = (_each(value, count) for value in (stride, padding, output_padding, dilation))
    parts = zip(shape[-count:], weight.shape[2:], *settings)
    sizes = [(n - 1) * s - 2 * p + d * (k - 1) + extra + 1 for n, k, s, p, extra, d in parts]
    fits = axis in (0, 1) and shape[axis] == weight.shape[0]
    return ([*shape[:axis], weight.shape[1] * groups, *sizes], axis) if fits else None


def _hollowed(real: Callable[..., Any], layout_of: Callable[..., Any]) -> Callable[..., Any]:
    def layer(input: Any, weight: Any, bias: Any = None, *args: Any, **kwargs: Any) -> Any:
        is_parameter = isinstance(weight, torch.nn.Parameter)
        # A fixed kernel, such as one that finds a mask's edges, is arithmetic on labels, and stays.
        is_learned = (is_parameter or weight.requires_grad) and not torch._C._get_tracing_state()
        is_hollow = is_learned and not RECORD.is_paused and type(input).__name__ != "Proxy"
        layout = is_hollow and layout_of(list(input.shape), weight, *args, **kwargs)
        if not layout:  # also for shapes that do not fit, which are torch's to complain of
            return real(input, weight, bias, *args, **kwargs)
        RECORD.layer_calls += 1
        spec = _Layer(id(weight) if is_parameter else RECORD.layer_calls, layout[0], layout[1], bias, input.dtype)
        if not (torch.is_grad_enabled() and (weight.requires_grad or input.requires_grad)):
            RECORD.predicted_without_loss |= not torch.is_grad_enabled()
            return _output_of(spec)
        RECORD.wants_gradient = True
        return _Hollow.apply(_ANCHOR, spec)

    layer.__name__, layer.__doc__ = real.__name__, inspect.getdoc(real)
    return layer


def head_widths(losses: Sequence[Any]) -> list[int]:
    """The widths of the heads that these losses were computed from."""
    pending, widths = [loss.grad_fn for loss in losses if loss.grad_fn is not None], {}
    seen: set[Any] = set(pending)
    widths: dict[int, int]
    while pending:
        node = pending.pop()
        layer = getattr(node, "hollow_layer", None)
        if layer:
            widths[layer.key] = layer.shape[layer.axis]
        earlier = {before for before, _ in node.next_functions if before is not None} - seen
        seen |= earlier
        pending += earlier
    return sorted(widths.values())


def install() -> None:
    functional = torch.nn.functional
    functional.linear = _hollowed(functional.linear, _linear)
    for suffix in ("1d", "2d", "3d"):
        for name, layout_of in (("conv" + suffix, _convolution), ("conv_transpose" + suffix, _transposed)):
            setattr(functional, name, _hollowed(getattr(functional, name), layout_of))
