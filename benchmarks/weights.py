"""Other fusion weights than the shipped ones: fitted without a case, or deaf to some evidence."""

from functools import cache

from coopcut.unary.fusion import weighing

FOLDS = 3
shipped = weighing.shipped
_held_out = None


def hold_out(folder):
    """From now on, use the without-N.npz files that fit_fusion.py wrote to a folder, if any."""
    global _held_out
    _held_out = folder and cache(
        lambda fold: weighing.load_weighers(folder / f"without-{fold}.npz")
    )


def use_for(case, without=()):
    """Choose a case's weights. Evidence whose name starts as in `without` is held at its mean."""
    weighers = _held_out(case.fold) if _held_out else shipped()

    def deafened(weigher):
        means = zip(weigher.names, weigher.perceptron.centre.tolist(), strict=True)
        held = {name: mean for name, mean in means if name.startswith(without)}
        return lambda evidence: weigher(
            evidence | {name: 0 * evidence[name] + held[name] for name in held}
        )

    chosen = {stage: deafened(it) for stage, it in weighers.items()} if without else weighers
    weighing.shipped = lambda: chosen
