from .lasso.cross_validation import lasso_cv as lasso_cv
from .lasso.cross_validation import multiframe_lasso_cv as multiframe_lasso_cv
from .lasso.denoising.course_denoiser import lasso_denoise as lasso_denoise
from .lasso.denoising.denoiser import denoise as denoise
from .lasso.gcv import select_lambda_gcv as select_lambda_gcv
from .lasso.solver import lasso_ccd as lasso_ccd
from .lasso.solver import lasso_path as lasso_path
