"""Generated single cells of known types, and the usual ways to normalise them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix

GENES = 60


def cells(seed=0, types=(0, 1, 2), each=30):
    """Raw counts in a random order, under the default names. Each type has ten marker genes."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(types, each))
    rates = 0.4 + 5 * (np.arange(GENES) // 10 == truth[:, None])
    counts = rng.poisson(rates * rng.uniform(0.6, 1.6, (len(truth), 1)))
    adata = AnnData(csr_matrix(counts.astype("f4")))
    adata.var_names = pd.Index([f"G{gene}" for gene in range(GENES)], dtype=object)
    adata.obs["type"] = truth
    return adata


def normalised(adata, total=1e4, log=np.log1p):
    """Return a copy whose X is normalised, with the counts in a layer."""
    copy = adata.copy()
    copy.layers["counts"] = adata.X.copy()
    counts = adata.X.toarray()
    scaled = counts * (total / counts.sum(axis=1, keepdims=True))
    copy.X = csr_matrix((log(scaled) if log else scaled).astype("f4"))
    return copy
