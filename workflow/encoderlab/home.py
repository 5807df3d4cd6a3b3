"""Locate the Snakefile, the catalogue, the profiles and the sample data."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package. In a checkout the package is in workflow/.
HOME = PACKAGE / "project" if (PACKAGE / "project/Snakefile").is_file() else PACKAGE.parents[1]
