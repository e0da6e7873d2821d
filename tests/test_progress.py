"""`progress=` for one image: it rises to 1, and an exception in it cancels."""

import threading

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots, fitted_model

import texseg

SEEDS = dots(LAYOUT, [40, 7, 300])


CALLS = {
    "segment": lambda **options: texseg.segment(IMAGE, min_size=50, **options),
    "seeded": lambda **options: texseg.segment(IMAGE, seeds=SEEDS, **options),
    "fit": lambda **options: texseg.TextureSegmenter().fit([IMAGE, IMAGE.T], **options),
    "predict": lambda **options: fitted_model().predict(IMAGE, probabilities=True, **options),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_progress_rises_to_one_on_the_calling_thread(call):
    reports = []
    call(progress=lambda share: reports.append((share, threading.get_ident())))
    shares, threads = zip(*reports, strict=True)
    assert len(shares) >= 4
    assert (np.diff([0, *shares]) > 0).all()
    assert shares[-1] == 1
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize("when", [0, 0.5, 1])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_exception_in_the_callback_cancels(call, when):
    late = []

    def stop(share):
        if share >= when:
            late.append(share)
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        call(progress=stop)
    assert len(late) == 1


def test_progress_ends_at_one_when_nothing_counts():
    shares = []
    texseg.segment(np.full((9, 9), np.nan), progress=shares.append)
    assert shares == [1]


@pytest.mark.parametrize("name", ["progress", "probabilities"])
def test_options_of_the_wrong_type_are_named(name):
    with pytest.raises(TypeError, match=name):
        texseg.segment(IMAGE, **{name: "yes"})
