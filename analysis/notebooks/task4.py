# %% [markdown]
# # Task 4: reconstruction by coordinate descent
#
# The results that do not depend on `lambda_user` are in the notebook `task4_path`.

# %% tags=["parameters"]
seed = 0
archive = None
lambda_user = 2.0

# %%
import numpy as np

from lassobook.data import load_sinusoids
from lassobook.experiments.assignment import (
    GAP_TOLERANCE,
    classify_choice,
    classify_fit,
    count_early_nonzeros,
    find_least_error,
    find_nearest_residual,
    fit_true_tones,
    summarise_fits,
)
from lassobook.lasso import duality_gap, lambda_max, lasso_ccd, lasso_path
from lassobook.plots.assignment import make_slider_data, plot_reconstructions
from lassobook.report import Recorder

out = Recorder()
data = load_sinusoids(archive, seed)
t, X = data.t, data.X
noise_std = fit_true_tones(t, data.n).noise_std

# %% [markdown]
# ## The three values of the task, among the others that we tried

# %%
task_lambdas = {"small": 0.1, "large": 10.0, "user": float(lambda_user)}
weights = {lam: lasso_ccd(t, X, lam) for lam in sorted({0.5, 1.0, 2.0, 3.0, 5.0, *task_lambdas.values()})}
fits = dict(zip(weights, summarise_fits(data, np.column_stack(list(weights.values()))), strict=True))

out.number("lambda_user", lambda_user, "g")
out.number("tolerance", GAP_TOLERANCE, ".0e")
out.check(
    "gaps_closed",
    all(duality_gap(t, X, w, lam) <= GAP_TOLERANCE for lam, w in weights.items()),
    "Every solution of Task 4 is within the gap tolerance, by a computation independent of the solver.",
)

# %%
titles = r"$\lambda = 0.1$", r"$\lambda = 10$", rf"$\lambda_\mathrm{{user}} = {lambda_user:g}$"
panels = [(title, weights[lam]) for title, lam in zip(titles, task_lambdas.values(), strict=True)]
out.figure("reconstructions", plot_reconstructions(data, panels), atol=1e-7)

for prefix, lam in task_lambdas.items():
    for name, value in fits[lam]._asdict().items():
        out.number(f"{prefix}_{name}", value, "d" if isinstance(value, int) else ".2f", atol=1e-9)
    for name, verdict in classify_fit(fits[lam], noise_std).items():
        out.flag(f"{prefix}_{name}", verdict)
out.number("user_early_count", count_early_nonzeros(t, X, lambda_user, seed), "d")
out.number("large_shrinkage", task_lambdas["large"] * np.sqrt(2 / len(t)), ".1f")

# %%
out.table(
    "counts",
    [r"$\lambda$", "Residual", "True error", "Non-zeros", "Near 1/20", "Near 1/5", "Elsewhere"],
    [
        [
            f"**{lam:g}**" if lam in task_lambdas.values() else f"{lam:g}",
            fit.residual,
            fit.error,
            fit.nonzeros,
            fit.strong_count,
            fit.weak_count,
            fit.spurious_count,
        ]
        for lam, fit in fits.items()
    ],
    formats=["", ".2f", ".2f", "d", "d", "d", "d"],
)

# %%
nearest_lambda, least_error_lambda = find_nearest_residual(fits, noise_std), find_least_error(fits)
out.number("nearest_lambda", nearest_lambda, "g")
out.flag("is_user_nearest_noise", nearest_lambda == lambda_user)
out.number("least_error_lambda", least_error_lambda, "g")
out.number("least_error", fits[least_error_lambda].error, ".2f")
out.number("least_error_count", fits[least_error_lambda].nonzeros, "d")
for name, verdict in classify_choice(fits[lambda_user], fits.values()).items():
    out.flag(name, verdict)

# %% [markdown]
# The slider of the HTML version moves along a precomputed path, which includes every row of the table.

# %%
grid = [float(f"{lam:.2g}") for lam in lambda_max(t, X) * np.geomspace(1 / 400, 1.1, 45)]
path_lambdas = np.union1d(grid, list(weights))
out.data("path", make_slider_data(data, path_lambdas, lasso_path(t, X, path_lambdas), lambda_user))
