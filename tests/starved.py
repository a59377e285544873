"""Runs each public function under caps on memory that rise until it succeeds.

    python tests/starved.py RLIMIT_DATA [GROWTH [NAME ...]]

It prints a line of JSON for each. A new function needs one line in `CALLS`, with an input that
takes a few megabytes of working memory and about a tenth of a second. With `counting.c` in
`LD_PRELOAD`, the line also has the call's peaks and bounds.
"""

import ctypes
import json
import os
import pickle
import resource
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import regomi
import regomi._report.page
import regomi.sklearn
from regomi import causal, graphs, images, series

TABLE = np.random.default_rng(0).normal(size=(40_000, 3)).cumsum(axis=1)
X, Y, Z = TABLE.T
PICTURE = np.random.default_rng(0).normal(size=(200, 200)).cumsum(axis=0).cumsum(axis=1)
VOLUME = TABLE[:32_768, 0].reshape(32, 32, 32).cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)
SPARSE = sparse.random(20_000, 60, density=0.01, format="csc", random_state=0)
DATED = pd.DataFrame(TABLE.cumsum(axis=0), pd.date_range("2000", periods=len(TABLE), freq="h"))
FEW = {"n_resamples": 19}

CALLS = {
    "mutual_info": lambda: regomi.mutual_info(X, Y),
    "mutual_info, a set and a condition": lambda: regomi.mutual_info(
        TABLE[:2_000, :2], Z[:2_000], given=X[-2_000:]
    ),
    "mutual_info, a batch": lambda: regomi.mutual_info(
        *np.tile(TABLE.T[:2], 5).reshape(2, 2_000, -1, 1)
    ),
    "mutual_info, copied rows": lambda: regomi.mutual_info(np.tile(X, 8), np.tile(Y, 8)),
    "mutual_info, weights": lambda: regomi.mutual_info(X, Y, weights=np.abs(Z)),
    "mutual_info, a tree": lambda: regomi.mutual_info(X, Y, graph="mst"),
    "mutual_info, a wide set": lambda: regomi.mutual_info(TABLE.reshape(400, 300), Z[-400:]),
    "mutual_info, two sets": lambda: regomi.mutual_info(TABLE[:1_000], TABLE[-1_000:]),
    "total_correlation": lambda: regomi.total_correlation(TABLE[:3_000]),
    "entropy": lambda: regomi.entropy(TABLE[:6_000]),
    "entropy, labels": lambda: regomi.entropy(TABLE.astype(int)),
    "pairwise, sparse": lambda: regomi.pairwise(SPARSE),
    "pairwise": lambda: regomi.pairwise(TABLE),
    "scores": lambda: regomi.scores(TABLE[:, :2], Z),
    "scores, sparse": lambda: regomi.scores(SPARSE, Z[:20_000] > 0),
    "select": lambda: regomi.select(TABLE[:5_000, :2], Z[:5_000]),
    "select, sparse": lambda: regomi.select(SPARSE.reshape(600, 2_000), Z[:600] > 0),
    "importance": lambda: regomi.importance(TABLE[:5_000, :2], Z[:5_000]),
    "interactions": lambda: regomi.interactions(TABLE[:5_000, :2], Z[:5_000]),
    "copula": lambda: regomi.copula(TABLE),
    "robust_entropy": lambda: regomi.robust_entropy(TABLE[:20_000, :2]),
    "independence_test": lambda: regomi.independence_test(X, Y, **FEW),
    "independence_test, many resamples": lambda: regomi.independence_test(
        X[:50], Y[-50:], n_resamples=50_000
    ),
    "associations": lambda: regomi.associations(TABLE),
    "associations, sparse": lambda: regomi.associations(SPARSE),
    "associations, in time": lambda: regomi.associations(DATED),
    "associations, screened": lambda: regomi.associations(TABLE.reshape(400, 300), top=3),
    "compare": lambda: regomi.compare(TABLE[:4_000], TABLE[-6_000:]),
    "report": lambda: regomi.report(TABLE[:20_000]),
    "pairwise_test": lambda: regomi.pairwise_test(TABLE),
    "confidence_interval": lambda: regomi.confidence_interval(X, Y, n_resamples=10),
    "causal.Tester": lambda: causal.Tester(TABLE[:3_000])(0, 2, [1]),
    "causal.Tester, wide": lambda: causal.Tester(TABLE.reshape(400, 300))(0, 2, [1]),
    "causal.PgmpyTest": lambda: causal.PgmpyTest(TABLE[:3_000])("x0", "x2", ["x1"]),
    "causal.pvalue": lambda: causal.pvalue(X[:3_000], Z[:3_000], Y[:3_000]),
    "series.lagged_info": lambda: series.lagged_info(X[:20_000], Y[:20_000], 1, **FEW),
    "series.transfer_entropy": lambda: series.transfer_entropy(X[:3_000], Y[:3_000], **FEW),
    "series.network": lambda: series.network(TABLE[:4_000].cumsum(axis=0), max_lag=2)["info"],
    "graphs.knn": lambda: graphs.knn(TABLE, 4),
    "graphs.mst": lambda: graphs.mst(TABLE),
    "graphs.tsp": lambda: graphs.tsp(TABLE[:20_000, :2]),
    "graphs.k_mst": lambda: graphs.k_mst(TABLE, 30_000),
    "images.register": lambda: images.register(PICTURE, PICTURE[3:], transform="translation"),
    "images.register, a small part": lambda: images.register(
        PICTURE[:24, :24], PICTURE, transform="translation"
    ),
    "images.register_volumes": lambda: images.register_volumes(
        VOLUME, VOLUME[3:], transform="translation"
    ),
    "sklearn.mutual_info_regression": lambda: regomi.sklearn.mutual_info_regression(TABLE, Z),
    "sklearn.mutual_info_classif": lambda: regomi.sklearn.mutual_info_classif(TABLE, Z > 0),
    "sklearn.InformationSelector": lambda: (
        regomi.sklearn.InformationSelector().fit(TABLE[:5_000, :2], Z[:5_000]).gains_
    ),
    "sklearn.MRMRSelector": lambda: regomi.sklearn.MRMRSelector(2).fit(TABLE, Z).scores_,
}

_USED = {"RLIMIT_AS": "VmSize:", "RLIMIT_DATA": "VmData:"}


def climb(call, limit, growth):
    """The errors on the way, the room that was enough, and whether the cap changed the answer."""
    if limit == "RLIMIT_DATA":  # under the other, the threads have to start short of memory too
        for workers in 1, -1:
            regomi.mutual_info(X[:9], Y[:9], workers=workers)
    status = Path("/proc/self/status").read_text().split()
    used = 1024 * int(status[status.index(_USED[limit]) + 1])
    limit = getattr(resource, limit)
    uncapped = resource.getrlimit(limit)
    errors, room = [], 2**16
    # The cap counts from before the first call, so memory that a failure leaks is lost for good.
    while room < 2**30:
        resource.setrlimit(limit, (used + int(room), uncapped[1]))
        try:
            answer = call()
        except MemoryError as error:
            errors.append(str(error))
            room *= growth
        else:
            resource.setrlimit(limit, uncapped)
            is_same = pickle.dumps(answer) == pickle.dumps(call())
            return {"errors": errors, "room": room, "same": is_same}
    return {"errors": errors, "same": False}


def counted():
    """What the counting allocator has seen, if it is loaded."""
    library = ctypes.CDLL(None)
    if not hasattr(library, "nearest"):
        return {}
    nearest = list((ctypes.c_long * 2).in_dll(library, "nearest"))
    return {"nearest": nearest, "greatest": ctypes.c_long.in_dll(library, "greatest").value}


def main(limit, growth=1.5, *names):
    for name in names or CALLS:
        if child := os.fork():
            if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                print(json.dumps({"name": name, "status": status}), flush=True)
        else:
            outcome = climb(CALLS[name], limit, float(growth))
            print(json.dumps({"name": name, "status": 0, **outcome, **counted()}), flush=True)
            os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
