#!/usr/bin/env bash
# What tests/slurm.py needs, from Debian's or Ubuntu's packages. Run it as root.
set -euo pipefail

if ! command -v slurmctld >/dev/null || ! command -v ip >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        slurmctld slurmd slurm-client munge iproute2
fi
