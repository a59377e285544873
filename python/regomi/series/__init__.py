"""Information between time series, in which a row's neighbours are no independent evidence.

Rows are equal steps of time, in order, and a missing value keeps its place. A pandas time index is
read: its absent steps are gaps. `groups` marks trials, and no lag crosses from one to the next.
"""

from regomi.series._lagged import LaggedInfo, lagged_info
from regomi.series._network import network
from regomi.series._transfer import TransferEntropy, transfer_entropy

__all__ = ["LaggedInfo", "TransferEntropy", "lagged_info", "network", "transfer_entropy"]
