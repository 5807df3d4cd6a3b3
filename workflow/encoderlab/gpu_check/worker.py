"""Read parts of the GPU check as JSON lines, run each, and print its result as a JSON line."""

import gc
import json
import os
import sys
import traceback
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from encoderlab.errors import first_line
from encoderlab.gpu_check.parts import Failed, Figures, Part, Result, Skipped


def run(part: Part, known: Figures, size: str | None) -> Result:
    try:
        from encoderlab.gpu_check.bench import Bench

        bench = Bench.on_this_machine(Path.cwd(), size, known, may_simulate=not part.uses_trainer)
        function = resolve_name(f"encoderlab.gpu_check.{part.function}")
        with TemporaryDirectory(dir=".") as folder, chdir(folder):
            result: Result = function(bench, part.argument) if part.argument else function(bench)
        return result
    except ModuleNotFoundError as error:
        return Result("skipped", f"The package `{str(error.name).partition('.')[0]}` is missing.")
    except Skipped as reason:
        return Result("skipped", str(reason))
    except Failed as reason:
        return Result("failed", str(reason))
    except Exception as error:
        traceback.print_exc()
        return Result("failed", f"{type(error).__name__}: {first_line(error)}")


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what libraries print goes to the log
    for line in sys.stdin:
        fields, known = json.loads(line)
        print(f"== {(part := Part(*fields)).title}", file=sys.stderr, flush=True)
        result = run(part, known, sys.argv[1] or None)
        gc.collect()
        print(json.dumps(asdict(result)), file=answers, flush=True)


if __name__ == "__main__":
    main()
