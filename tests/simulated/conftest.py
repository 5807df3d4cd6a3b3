import gc

import pytest

from encoderlab.nn import simulated_device


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """The simulated GPU, as a recent one with nothing left over from other tests."""
    gc.collect()
    for name in ("fastest", "has_float64", "capacity"):
        monkeypatch.setattr(simulated_device.machine, name, getattr(simulated_device.Machine, name))
    simulated_device.machine.waits.clear()
    simulated_device.machine.peak = simulated_device.machine.held
    return simulated_device.machine
