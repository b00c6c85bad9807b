import numpy as np
from numpy.typing import NDArray

def parse_lines(data: bytes) -> NDArray[np.void]: ...
