"""Shares one cell's work among the cores that it was granted, without changing a bit of the outcome.

The recipe cuts the work into pieces, and each piece is computed by one thread alone. So the number of
cores decides only which thread takes which piece, and never the order of a sum.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import torch

from amc_sweep import current_task

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")

_is_in_piece = ContextVar("is_in_piece", default=False)


def in_pieces(work: Callable[[Piece], Outcome], pieces: Sequence[Piece]) -> list[Outcome]:
    """`work` for each piece, in their order. Call it under `repeatable_arithmetic`.

    A piece must not draw from PyTorch's global generator, or write to what another piece uses.
    """
    threads = min(current_task().cores, len(pieces))
    if threads < 2 or _is_in_piece.get():
        return [work(piece) for piece in pieces]
    records_gradients, is_over = torch.is_grad_enabled(), threading.Event()

    def share(thread: int) -> list[Outcome]:
        _is_in_piece.set(True)
        with torch.set_grad_enabled(records_gradients):
            return [work(piece) for piece in pieces[thread::threads] if not is_over.is_set()]

    others = [_helper(thread).submit(copy_context().run, share, thread) for thread in range(1, threads)]
    try:
        shares = [copy_context().run(share, 0), *(other.result() for other in others)]
    finally:
        is_over.set()  # after a failure or Ctrl-C, the other threads start no more pieces
    return [shares[number % threads][number // threads] for number in range(len(pieces))]


@cache
def _helper(thread: int) -> ThreadPoolExecutor:
    """Always the same thread for the same pieces, since oneDNN keeps its kernels by thread."""

    def like_the_main_thread() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    return ThreadPoolExecutor(1, f"piece-{thread}", like_the_main_thread)


os.register_at_fork(after_in_child=_helper.cache_clear)  # a forked process has none of the threads
