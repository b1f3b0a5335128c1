from .bias import BIAS as BIAS
from .bias import compute_exact_bias as compute_exact_bias
from .coordinate_update import COORDINATE_UPDATE as COORDINATE_UPDATE
from .one_pass import ONE_PASS as ONE_PASS
from .sparse_bounds import SPARSE_BOUNDS as SPARSE_BOUNDS
from .tightness import compute_chain_ratios as compute_chain_ratios
from .tightness import compute_cone_ratios as compute_cone_ratios
from .tightness import compute_tail_ratios as compute_tail_ratios
