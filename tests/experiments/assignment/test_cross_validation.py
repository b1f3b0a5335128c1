import numpy as np

from lassobook.data import load_sinusoids
from lassobook.experiments.assignment import repeat_cross_validation, summarise_curves
from lassobook.lasso import lasso_cv


def test_first_split_is_the_reported_one_and_the_others_differ():
    data, lambdas = load_sinusoids(), np.geomspace(0.3, 10, 12)
    repeats = repeat_cross_validation(data.t, data.X, lambdas, 5, repeat_count=3, seed=4)
    assert np.array_equal(repeats.rmse_val[0], lasso_cv(data.t, data.X, lambdas, 5, seed=4).rmse_val)
    assert len(np.unique(repeats.rmse_val, axis=0)) == 3
    assert np.array_equal(repeats.lambda_hats, lambdas[repeats.rmse_val.argmin(axis=1)])


def test_curves_are_read_at_both_ends_and_at_lambda_hat():
    curves = summarise_curves(np.array([1, 2, 4, 8]), 4, np.array([13, 12, 11, 19]), np.array([0, 3, 5, 18]))
    assert (curves.lambda_min, curves.lambda_hat, curves.lambda_max) == (1, 4, 8)
    assert (curves.val_low, curves.val_best, curves.val_high) == (13, 11, 19)
    assert (curves.est_low, curves.est_best, curves.est_high) == (0, 5, 18)
