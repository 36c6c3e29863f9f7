"""This process's place among those that a launcher started."""

import os

# Set by torchrun and by MPI, which `accelerate launch` starts.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
)
_LOCAL_RANKS = (
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
)


def local_rank() -> int:
    """This process's number among those on its machine, which says which GPU it takes."""
    return next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), process_share()[0])


def process_share() -> tuple[int, int]:
    """This process's number from 0, and how many there are."""
    for rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1
