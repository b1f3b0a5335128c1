from .tuning import plant_sinusoids as plant_sinusoids
from .tuning import theory_lambda as theory_lambda
from .tuning import tune_dictionary as tune_dictionary
from .tuning import tune_gaussian as tune_gaussian
from .tuning import weight_errors as weight_errors
