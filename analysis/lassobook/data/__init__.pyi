from .music import load_music as load_music
from .sinusoids import NOISE_STD as NOISE_STD
from .sinusoids import load_sinusoids as load_sinusoids
