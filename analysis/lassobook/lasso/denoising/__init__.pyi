from .course_denoiser import lasso_denoise as lasso_denoise
from .denoiser import denoise as denoise
from .noise import estimate_noise as estimate_noise
from .quality import RiskProbe as RiskProbe
from .quality import compute_playback_gain as compute_playback_gain
from .quality import compute_spectrogram as compute_spectrogram
from .quality import snr_gain as snr_gain
from .stft import compute_base_frame_length as compute_base_frame_length
