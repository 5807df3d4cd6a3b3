"""Simulate a GPU, so that the GPU code can be tested on a machine without one.

Its tensors wrap CPU tensors, so values and gradients are real. It refuses mixed devices and
`.numpy()`, and the fp64 and empty indices that MPS cannot take. It can run out of memory, has its
own random generator, and records each operation that would synchronise with the host on CUDA.
Importing this module changes torch for the rest of the process.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, Literal

import torch
from torch import Tensor
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map_only

NAME = "simulated"

aten = torch.ops.aten
_COPIES = {aten._to_copy, aten.copy_}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_NEED_AN_INDEX = {aten.index_add, aten.embedding_dense_backward}
_READ_BY_THE_HOST = {aten._local_scalar_dense, aten.equal, aten.is_nonzero}
_SHAPED_BY_VALUES = {aten.nonzero, aten.masked_select, aten._unique2, aten.bincount}
_AUTOCAST_TO_16_BITS = ["linear", "addmm", "matmul", "bmm", "scaled_dot_product_attention"]
_AUTOCAST_TO_32_BITS = ["layer_norm", "softmax.int"]


@dataclass
class Machine:
    """The simulated GPU has these capabilities and this state, which tests may change."""

    fastest: Literal["fp32", "bf16", "fp16"] = "bf16"
    has_float64: bool = False
    capacity: int = 4 * 10**9  # in bytes, as are the next two
    held: int = 0
    peak: int = 0
    waits: list[str] = field(default_factory=list)  # the operations that synchronised
    generator: torch.Generator = field(default_factory=torch.Generator)


machine = Machine()
_allocated: set[int] = set()


class SimulatedTensor(Tensor):
    values_on_cpu: Tensor

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def __new__(cls, values: Tensor) -> "SimulatedTensor":
        if values.dtype == torch.float64 and not machine.has_float64:
            raise TypeError("The simulated device has no float64, like Apple's GPU.")
        _allocate(values.untyped_storage())
        layout = values.shape, values.stride(), values.storage_offset()
        tensor = Tensor._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=PLACE)
        tensor.values_on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _run(func, *args, **kwargs or {})

    def __tensor_flatten__(self) -> tuple[list[str], None]:
        """Expose the inner tensor, so that `Module.to` keeps tied weights tied."""
        return ["values_on_cpu"], None

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, Tensor], *_: object) -> "SimulatedTensor":
        return SimulatedTensor(inner["values_on_cpu"])

    def __repr__(self) -> str:  # type: ignore[override]
        return f"SimulatedTensor({self.values_on_cpu})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.detach().cpu().__reduce_ex__(protocol)  # type: ignore[no-untyped-call]

    def tolist(self) -> Any:
        return self.detach().cpu().tolist()

    def numpy(self, *, force: bool = False) -> Any:
        if not force:
            raise TypeError("A tensor on the simulated device is no array. Copy it to the CPU.")
        return self.detach().cpu().numpy()


def _run(operation: Any, *args: Any, **kwargs: Any) -> Any:
    """Run an operation on the wrapped CPU tensors, and wrap the results that stay on the device."""
    kind = operation.overloadpacket
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
    on_host = [t for t in tensors if not isinstance(t, SimulatedTensor) and t.ndim]
    to_host = kwargs.get("device") is not None and kwargs["device"].type == "cpu"
    may_mix = kind in _COPIES or (kind in _INDEXING and isinstance(args[0], SimulatedTensor))
    if on_host and not may_mix:
        raise RuntimeError(f"{operation} got tensors on two devices, {NAME} and cpu.")
    if kind in _NEED_AN_INDEX and not all(tensor.numel() for tensor in tensors):
        raise RuntimeError(f"{operation} got an empty index, for which MPS gives garbage.")
    if _waits(kind, args, kwargs, tensors, to_host):
        machine.waits.append(str(operation))
    given = {id(getattr(tensor, "values_on_cpu", tensor)): tensor for tensor in tensors}
    args, kwargs = tree_map_only(SimulatedTensor, lambda t: t.values_on_cpu, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    is_random = torch.Tag.nondeterministic_seeded in operation.tags
    with _own_generator() if is_random else nullcontext():
        results = operation(*args, **kwargs)
    if to_host:
        return results
    return tree_map_only(
        Tensor, lambda t: given[id(t)] if id(t) in given else SimulatedTensor(t), results
    )


def _waits(kind: Any, args: Any, kwargs: Any, tensors: list[Tensor], to_host: bool) -> bool:
    crosses = to_host or not all(isinstance(tensor, SimulatedTensor) for tensor in tensors)
    if kind is aten._to_copy:
        return to_host or (crosses and not kwargs.get("non_blocking"))
    if kind is aten.copy_:
        return crosses and not (isinstance(args[0], SimulatedTensor) and any(args[2:]))
    if kind in _INDEXING:
        indices = [index for index in args[1] if index is not None]
        return any(i.dtype == torch.bool or not isinstance(i, SimulatedTensor) for i in indices)
    return kind in _READ_BY_THE_HOST or kind in _SHAPED_BY_VALUES


def _allocate(storage: torch.UntypedStorage) -> None:
    if (address := storage._cdata) in _allocated:
        return
    size, in_backward = storage.nbytes(), torch._C._current_graph_task_id() >= 0
    if machine.held + size > machine.capacity and not in_backward:
        raise torch.OutOfMemoryError(f"The simulated device is out of memory for {size} bytes.")
    _allocated.add(address)
    machine.held += size
    machine.peak = max(machine.peak, machine.held)
    weakref.finalize(storage, _free, address, size)


def _backward(backward: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """Run out of memory only after a backward pass, since an error within one aborts torch."""
    earlier, machine.peak = machine.peak, 0
    try:
        backward(*args, **kwargs)
        if machine.peak > machine.capacity:
            machine.peak = machine.capacity
            raise torch.OutOfMemoryError("The simulated device is out of memory for the gradients.")
    finally:
        machine.peak = max(earlier, machine.peak)


def _free(address: int, size: int) -> None:
    _allocated.discard(address)
    machine.held -= size


@contextmanager
def _own_generator() -> Iterator[None]:
    of_the_host = torch.get_rng_state()
    torch.set_rng_state(machine.generator.get_state())
    try:
        yield
    finally:
        machine.generator.set_state(torch.get_rng_state())
        torch.set_rng_state(of_the_host)


class _Backend(backend_registration._DummyBackendModule):
    """This backend becomes `torch.simulated`, with the parts of `torch.cuda` that we use."""

    def manual_seed_all(self, seed: int) -> None:
        machine.generator.manual_seed(seed)

    def get_rng_state(self, _place: object) -> Tensor:
        return machine.generator.get_state()

    def set_rng_state(self, state: Tensor, _place: object) -> None:
        machine.generator.set_state(state)

    def get_amp_supported_dtype(self) -> list[torch.dtype]:
        return [torch.float16, torch.bfloat16]

    def synchronize(self) -> None:
        machine.waits.append("synchronize")

    def empty_cache(self) -> None:
        """Do nothing, since the simulated device has no cache."""


def _autocast(name: str, *args: Any, **kwargs: Any) -> Any:
    dtype = torch.float32 if name in _AUTOCAST_TO_32_BITS else torch.get_autocast_dtype(NAME)

    def cast(tensor: Tensor) -> Tensor:
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    with torch.autocast(NAME, enabled=False):
        args, kwargs = tree_map_only(Tensor, cast, (args, kwargs))
        return attrgetter(name)(aten)(*args, **kwargs)


def _recurrent_layer(operation: Any, *args: Any) -> Any:
    """Run an LSTM or GRU on the host, since torch lacks the GPU's fused cells on a CPU."""
    if torch.is_autocast_enabled(NAME):
        raise RuntimeError("Under autocast, cuDNN would run this layer in fp16 without scaling.")
    there, back = partial(_UncountedCopy.apply, "cpu"), partial(_UncountedCopy.apply, PLACE)
    return tree_map_only(Tensor, back, operation(*tree_map_only(Tensor, there, args)))


class _UncountedCopy(torch.autograd.Function):
    """A real GPU would not make this copy, so it is not recorded as a synchronisation."""

    @staticmethod
    def forward(context: Any, place: Any, tensor: Tensor) -> Tensor:
        context.origin, waits = tensor.device, len(machine.waits)
        copy = tensor.to(place)
        del machine.waits[waits:]
        return copy

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, _UncountedCopy.apply(context.origin, gradients[0])  # type: ignore[no-untyped-call]


def _copy_into(source: Tensor, target: Tensor, _non_blocking: bool = False) -> Tensor:
    """Handle the copy in `torch.tensor(values, device=...)`, which bypasses Python dispatch."""
    return _run(aten.copy_.default, target, source)  # type: ignore[no-any-return]


backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
torch.autograd.set_multithreading_enabled(False)
torch.autograd.backward = partial(_backward, torch.autograd.backward)
# A registration lasts only as long as its Library object, so both are kept in the module.
_fallbacks: Any = torch.library.Library("_", "IMPL")  # type: ignore[no-untyped-call]
_kernels: Any = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
_fallbacks.fallback(_run, "PrivateUse1")
_fallbacks.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
_kernels.impl("_copy_from", _copy_into, "PrivateUse1")
_kernels.impl("lstm.input", partial(_recurrent_layer, aten.lstm.input), "AutogradPrivateUse1")
_kernels.impl("gru.input", partial(_recurrent_layer, aten.gru.input), "AutogradPrivateUse1")
for _name in _AUTOCAST_TO_16_BITS + _AUTOCAST_TO_32_BITS:
    _kernels.impl(_name, partial(_autocast, _name), "AutocastPrivateUse1")
PLACE = torch.device(NAME, 0)
