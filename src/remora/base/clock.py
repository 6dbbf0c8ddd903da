"""How times are shown, and when the clock has been set."""

import sys
import time


def clock_offset() -> float:
    """Seconds that change only when the clock is set. Outside Linux, the machine's sleep may change them too."""
    if sys.platform == "linux":
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.time() - time.monotonic()


def iso_time(seconds: float) -> str:
    """RFC 3339 in UTC, to the millisecond."""
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{int(seconds % 1 * 1000):03}Z"
