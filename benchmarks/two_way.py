"""Two-way IB on planted blocks and on a corpus, beside scikit-learn's spectral co-clustering."""

from argparse import ArgumentParser, Namespace

from sklearn.cluster import SpectralCoclustering
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from benchmarks.inputs import add_input, best_fit, load, timed
from tests.support.planted import blocks


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--k-columns", type=int, default=100)
    parser.add_argument("--restarts", type=int, default=10)


def measure(arguments: Namespace) -> None:
    X, rows, columns = blocks()
    found = best_fit("two-way", X, 4, arguments.restarts, k_columns=6).partitions.values()
    print(
        "Planted blocks, ARI of rows and columns:",
        *map(adjusted_rand_score, (rows, columns), (p.labels for p in found)),
    )
    X, truth = load(arguments)
    result, seconds = timed(
        best_fit, "two-way", X, arguments.k, arguments.restarts, k_columns=arguments.k_columns
    )
    print(
        f"two-way: {seconds / arguments.restarts:.1f} s a restart, I(C;D) {result.objective:.4f}, "
        f"row AMI {adjusted_mutual_info_score(truth, result.labels):.3f}"
    )
    peer, seconds = timed(SpectralCoclustering(arguments.k, random_state=0).fit, X)
    print(
        f"SpectralCoclustering: {seconds:.1f} s, "
        f"row AMI {adjusted_mutual_info_score(truth, peer.row_labels_):.3f}"
    )
