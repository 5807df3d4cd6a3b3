"""Every rule runs its job with `python -m encoderlab.step JOB.json`.

If the run has a launcher, which has imported torch already, the job runs in a fork of that. So this
module imports nothing slow until it knows that there is none.
"""

import sys

from encoderlab.pipeline.launching import client

if __name__ == "__main__":
    if (status := client.run_in_launcher()) is not None:
        sys.exit(status)
    from encoderlab.pipeline import execution

    execution.main()
