"""The information curve of small random tables, beside embo's."""

import warnings
from argparse import ArgumentParser, Namespace

import numpy as np

import narrows

SHAPES = [(4, 4), (8, 5), (12, 6)]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seeds", type=int, default=2)


def measure(arguments: Namespace) -> None:
    import embo

    warnings.simplefilter("ignore")  # At a low beta there are fewer clusters than rows.
    print("The most by which embo is better, in bits; a negative figure means that it never is.")
    print("| Table | Seed | embo's points | I(T;Y) on our curve | Objective at every 5th beta |")
    print("|---|---|---|---|---|")
    for rows, columns in SHAPES:
        for seed in range(arguments.seeds):
            joint = np.random.default_rng(seed).dirichlet(np.ones(rows * columns))
            joint = joint.reshape(rows, columns)
            peer = embo.InformationBottleneck(pxy=joint, minbeta=1, maxbeta=40, numbeta=40)
            itx, ity, _, betas = peer.get_bottleneck()
            model = narrows.InformationBottleneck(rows, 0, n_init=1, uniform_prior=False)
            curve = model.fit(joint).curve_.sort_values("itx")
            on_curve = (ity - np.interp(itx, curve["itx"], curve["ity"])).max()
            ours = [model.set_params(beta=beta).fit(joint).score_ for beta in betas[::5]]
            at_betas = ((ity - itx / betas)[::5] - ours).max()
            print(
                f"| {rows} x {columns} | {seed} | {len(betas)} | {on_curve:.5f} | {at_betas:.5f} |"
            )
