from .decoding import AudioFile as AudioFile
from .decoding import open_audio as open_audio
from .decoding import read_interval as read_interval
from .file_denoiser import DenoisingSummary as DenoisingSummary
from .file_denoiser import denoise_file as denoise_file
