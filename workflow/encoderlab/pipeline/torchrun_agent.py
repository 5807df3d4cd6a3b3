"""Run torchrun, and give its processes time to save when it is told to stop.

torchrun would kill them after 30 seconds, and in torch 2.11 no option changes that.
"""

import signal

from torch.distributed import run
from torch.distributed.elastic.multiprocessing.api import PContext

SECONDS_TO_STOP = 1800  # for the step under way and the checkpoint


def main() -> None:
    close = PContext.close

    def close_patiently(
        self: PContext, death_sig: signal.Signals | None = None, timeout: int = 30
    ) -> None:
        # No signal is named after a process has failed. The others may then wait for it forever.
        close(self, death_sig, SECONDS_TO_STOP if death_sig else timeout)

    PContext.close = close_patiently  # type: ignore[method-assign]
    run.main()


if __name__ == "__main__":
    main()
